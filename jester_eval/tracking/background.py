"""A local store in a second process, which imports MLflow while this one imports everything else."""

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

from jester_eval.tracking.base import StoreError, set_mlflow_defaults

_pipe: Connection | None = None
_call_numbers = count()


def start() -> None:
    """Call this first of all: a process is only safe to fork before any library has started a thread."""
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
    return _pipe is not None


class BackgroundStore:
    """Stands in for a `Store`. Its methods wait for their answers, and take and give only what can be pickled."""

    def __init__(self, open_store: Callable[[], Any]) -> None:
        _call(None, open_store)

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(_call, method)


def _call(method: str | None, *arguments: Any) -> Any:
    assert _pipe is not None
    number = next(_call_numbers)
    try:
        _pipe.send((number, method, arguments))
        while (answer := _pipe.recv())[0] != number:  # An interrupted call leaves its answer behind.
            pass
    except (EOFError, OSError):
        raise StoreError("The process that writes to the tracking store has died. Run the command again.") from None
    if isinstance(answer[1], Exception):
        raise answer[1]
    return answer[1]


def _serve(pipe: Connection) -> None:
    """Until the pipe closes. It outlasts a signal to the whole group, so that the run can be marked as killed."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    set_mlflow_defaults()
    terminal = os.dup(2)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # The command may yet turn out not to need MLflow, or its warnings.
    import_module("jester_eval.tracking.store")
    os.dup2(terminal, 2)
    store = None
    while True:
        call, method, arguments = pipe.recv()
        answer = None
        try:
            if method is None:
                store = arguments[0]()
            else:
                answer = getattr(store, method)(*arguments)
        except Exception as error:
            answer = error
        pipe.send((call, answer))


def _stop(child: int) -> None:
    with suppress(OSError):
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
