"""`jester-eval ui`, which opens the MLflow UI."""

import webbrowser
from contextlib import suppress
from typing import Annotated

from pydantic import Field

from jester_eval.cli.command import Command
from jester_eval.common.errors import UserError
from jester_eval.tracking import Tracking, uris


class Ui(Command):
    """Serve the MLflow UI on this machine only, and open it at the runs of the latest sweep, or of sweep=ID."""

    tracking: Tracking
    experiment: str | None = None
    sweep: str = "latest"
    port: Annotated[int, Field(ge=1, le=65535)] = 5000
    browser: bool = True

    def execute(self) -> None:
        from jester_eval.tracking.ui import runs_table_url, serving

        store = self.tracking.open()
        from jester_eval.tracking.history import History

        history = History(store, self.experiment or self.tracking.experiment)
        view = history.view_of(self.sweep)
        if uris.is_http(store.uri):
            return self._show(runs_table_url(store.uri, *view))
        with suppress(KeyboardInterrupt), serving(store.uri, self.port) as server:
            self._show(runs_table_url(f"http://127.0.0.1:{self.port}", *view))
            print("Press Ctrl-C to stop the server.", flush=True)
            raise UserError(f"The MLflow server ended with status {server.wait()}. Run the command again.")

    def _show(self, url: str) -> None:
        print(f"The runs are at {url}", flush=True)
        if self.browser:
            webbrowser.open(url)
