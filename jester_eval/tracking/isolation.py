"""Running a registered model on the code that it carries, whatever else the process has imported.

Each registered model holds a copy of this file as its MLflow loader, so it imports only from Python itself. The copy
that a process imports first serves every later model too, so `_load_pyfunc` must keep its meaning.
"""

import importlib
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

CODE = "code"
RECOMMENDER = "recommender"
SERVING = "jester_eval.tracking.serving"
_one_at_a_time = threading.RLock()


class Isolated:
    """A registered model that runs on its own copy of the code.

    Python holds one module of each name, so the model's modules take those names only during its calls.
    """

    def __init__(self, code: Path, loader: str, recommender: Path) -> None:
        self._code = str(code.resolve())
        self._names = {path.name.partition(".")[0] for path in code.iterdir()}
        self._modules: dict[str, ModuleType] = {}
        with self._own_code():
            self._model = getattr(importlib.import_module(SERVING), loader)(str(recommender))

    def predict(self, cells: Any, params: dict[str, Any] | None = None) -> Any:
        """Pass a request on to the model."""
        with self._own_code():
            return self._model.predict(cells, params) if params else self._model.predict(cells)

    @contextmanager
    def _own_code(self) -> Iterator[None]:
        with _one_at_a_time:
            others = self._swap_in(self._modules)
            sys.path.insert(0, self._code)
            try:
                yield
            finally:
                sys.path.remove(self._code)
                self._modules = self._swap_in(others)

    def _swap_in(self, modules: dict[str, ModuleType]) -> dict[str, ModuleType]:
        """Put these modules in `sys.modules` in place of those with the same top-level names, which are returned."""
        taken = {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in self._names}
        sys.modules.update(modules)
        return taken


def _load_pyfunc(path: str) -> Isolated:
    """Load the model. MLflow calls this function by its name."""
    return Isolated(Path(path, CODE), "Served", Path(path, RECOMMENDER))
