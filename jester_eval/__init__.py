"""Find out which recommender is best on your data, and by how much. Start at `jester_eval.api`."""

__version__ = "0.3.0"
