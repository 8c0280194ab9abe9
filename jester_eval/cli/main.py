"""The entry point: pick the command, and turn failures into one line and an exit status."""

import gc
import os
import signal
import sys
import threading
from contextlib import suppress
from importlib import import_module
from types import FrameType

from jester_eval.cli.purposes import EVALUATE, PURPOSES
from jester_eval.common.errors import UserError, describe, has_remedy, suggest
from jester_eval.tracking import background

_NO_TRACKING = {"tracking=off", "--help", "-h", "--cfg", "-c", "--info", "-sc"}
"""With one of these arguments nothing is logged, so MLflow need not be imported in the background."""


def main() -> None:
    """Run the command line, and exit with its status. SIGTERM and SIGHUP stop it as Ctrl-C does."""
    # At the default threshold, the collector takes a quarter of the time that MLflow's import and Hydra need.
    gc.set_threshold(200_000)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    stopped_by: int = signal.SIGINT

    def terminate(number: int, frame: FrameType | None) -> None:
        nonlocal stopped_by
        stopped_by = number
        raise KeyboardInterrupt(signal.Signals(number).name)

    for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(number) != signal.SIG_IGN:  # nohup ignores SIGHUP, and so must we.
            signal.signal(number, terminate)
    try:
        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        with suppress(OSError):  # After SIGHUP there may be no terminal.
            print("Stopped. Finished runs are kept; the same command goes on from there.", file=sys.stderr)
        status = 128 + stopped_by
        if any(thread.name.startswith("kernel") for thread in threading.enumerate()):
            os._exit(status)  # A normal exit would wait for the kernels' threads, which cannot be stopped.
    except BrokenPipeError:  # The reader of our output has gone, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 141
    except Exception as error:
        if os.environ.get("HYDRA_FULL_ERROR") == "1":
            raise
        hint = "" if has_remedy(error) else " (HYDRA_FULL_ERROR=1 shows the traceback.)"
        print(f"Error: {describe(error)}{hint}", file=sys.stderr)
        status = 1
    gc.freeze()  # Spares the last collection, which would only delay the exit.
    sys.exit(status)


def run(arguments: list[str]) -> int:
    """Run the command that the arguments name, or else `evaluate`, and return its exit status."""
    name = EVALUATE
    if any(argument.startswith("query=") for argument in arguments) and "COMP_LINE" in os.environ:
        arguments = [*_command_being_completed(), *arguments]
    if arguments and arguments[0].isidentifier():
        name, *arguments = arguments
        if name not in PURPOSES:
            raise UserError(f"There is no command '{name}'; settings look like key=value. {suggest(name, PURPOSES)}")
    if name == EVALUATE and _NO_TRACKING.isdisjoint(arguments):
        background.start()
    from jester_eval.cli.invocation import Invocation

    command = getattr(import_module(f"jester_eval.cli.commands.{name}"), name.capitalize())
    with Invocation(name, command, arguments) as invocation:
        return 0 if invocation.answer_flags() else command.launch(invocation)


def _command_being_completed() -> list[str]:
    """Add our commands to Hydra's tab completion, which knows only settings.

    At the first word, this prints the commands that match. After it, this returns the typed command and hides it
    from Hydra.
    """
    program, _, rest = os.environ["COMP_LINE"].lstrip().partition(" ")
    word, finished, rest = rest.lstrip().partition(" ")
    if finished and word in PURPOSES:
        os.environ["COMP_LINE"] = f"{program} {rest}"
        return [word]
    if not finished:
        print(*(name for name in PURPOSES if name.startswith(word)), sep="\n")
    return []
