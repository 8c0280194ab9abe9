"""Running a local store in a second process, which imports MLflow while the main one imports everything else."""

import atexit
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from itertools import count
from multiprocessing.connection import Connection, Pipe
from typing import Any

from jester_eval.tracking.base import StoreError, import_mlflow

_pipe: Connection | None = None
_call_numbers = count()


def start() -> None:
    """Fork the background process. Call this first of all, since forking is safe only before any thread starts."""
    global _pipe
    if not hasattr(os, "fork") or "numpy" in sys.modules:
        return
    ours, theirs = Pipe()
    if child := os.fork():
        theirs.close()
        _pipe = ours
        atexit.register(_stop, child)
        return
    try:
        ours.close()
        _serve(theirs)
    finally:
        os._exit(0)


def is_started() -> bool:
    """Whether this process has a background process to send its calls to."""
    return _pipe is not None


class BackgroundStore:
    """A stand-in for a `Store`, which passes each call to the background process and waits for the answer."""

    def __init__(self, open_store: Callable[[], Any]) -> None:
        _call(None, open_store)

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(_call, method)


def _call(method: str | None, *arguments: Any) -> Any:
    """Call a method of the background store. With no method, the one argument is the function that opens the store."""
    assert _pipe is not None
    number = next(_call_numbers)
    try:
        _pipe.send((number, method, arguments))
        while (answer := _pipe.recv())[0] != number:  # An interrupted call leaves its answer behind.
            pass
    except EOFError, OSError:
        raise StoreError("The process that writes to the tracking store has died. Run the command again.") from None
    if isinstance(answer[1], Exception):
        raise answer[1]
    return answer[1]


def _serve(pipe: Connection) -> None:
    """Answer calls until the pipe closes.

    This process ignores the signals that stop the main one, which still needs it to mark its run as killed.
    """
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    import_error = _import_quietly()
    store = None
    while True:
        call, method, arguments = pipe.recv()
        answer = None
        try:
            if import_error:
                raise import_error
            if method is None:
                store = arguments[0]()
            else:
                answer = getattr(store, method)(*arguments)
        except Exception as error:
            answer = error
        pipe.send((call, answer))


def _import_quietly() -> Exception | None:
    """Import the store's code, and return the error if that fails. The command may turn out not to need a store."""
    terminal = os.dup(2)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    try:
        import_mlflow()
        import_module("jester_eval.tracking.store")
    except Exception as error:
        return error
    finally:
        os.dup2(terminal, 2)
    return None


def _stop(child: int) -> None:
    with suppress(OSError):
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
