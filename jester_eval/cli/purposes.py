"""The commands by name, known without importing any."""

EVALUATE = "evaluate"
"""The command that needs no name."""
PURPOSES = {
    "inspect": "describe the data and its split",
    "split": "write the split to a file",
    "compare": "rank finished runs",
    "report": "write an HTML page about finished runs",
    "ui": "open the MLflow UI",
    "confirm": "score a sweep's winner on the reserved users",
    "recommend": "list the best items for a user, or write every user's list",
    "similar": "list the items that are most similar to an item",
    "ask": "ask a new user the most telling questions",
    "complete": "write the rating matrix with every gap predicted",
    "register": "refit a run on all the data and register it as an MLflow model",
    "check": "run the conformance suite on a model",
    "reproduce": "compute the published figures",
}
