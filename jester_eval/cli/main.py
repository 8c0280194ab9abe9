"""The entry point: pick the command, and turn failures into one line and an exit status."""

import gc
import os
import signal
import sys
from importlib import import_module
from types import FrameType

from jester_eval.common.errors import UserError, describe, suggest

COMMANDS = {
    "inspect": "describe the data and its split",
    "split": "write the split to a file",
    "compare": "rank finished runs",
    "report": "write an HTML page about finished runs",
    "ui": "open the MLflow UI",
    "confirm": "score a sweep's winner on the reserved users",
    "recommend": "list the best items for a user",
    "complete": "write the rating matrix with every gap predicted",
    "register": "refit a run on all the data and register it as an MLflow model",
    "check": "run the conformance suite on a model",
    "reproduce": "compute the published figures",
}


def main() -> None:
    # At the default threshold, the collector takes a quarter of the time that MLflow's import and Hydra need.
    gc.set_threshold(200_000)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    stopped_by: int = signal.SIGINT

    def terminate(number: int, frame: FrameType | None) -> None:
        nonlocal stopped_by
        stopped_by = number
        raise KeyboardInterrupt("SIGTERM")

    signal.signal(signal.SIGTERM, terminate)
    try:
        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        print("Stopped. Finished runs are kept; the same command goes on from there.", file=sys.stderr)
        status = 128 + stopped_by
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 141
    except Exception as error:
        if os.environ.get("HYDRA_FULL_ERROR") == "1":
            raise
        hint = "" if isinstance(error, UserError) else " (HYDRA_FULL_ERROR=1 shows the traceback.)"
        print(f"Error: {describe(error)}{hint}", file=sys.stderr)
        status = 1
    gc.freeze()  # Spares the last collection, which would only delay the exit.
    sys.exit(status)


def run(arguments: list[str]) -> int:
    name = "evaluate"
    if arguments and arguments[0].isidentifier():
        name, *arguments = arguments
        if name not in COMMANDS:
            raise UserError(f"There is no command '{name}'; settings look like key=value. {suggest(name, COMMANDS)}")
    from jester_eval.cli.invocation import Invocation

    command = getattr(import_module(f"jester_eval.cli.commands.{name}"), name.capitalize())
    with Invocation(name, command, arguments) as invocation:
        return 0 if invocation.answer_flags() else command.launch(invocation)
