import nbformat
import pytest
from nbclient import NotebookClient

from tests.support import ROOT


@pytest.mark.slow
def test_the_example_runs_and_shows_tables_and_a_figure(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.read(ROOT / "docs/example.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [cell.outputs[-1].data for cell in notebook.cells if "outputs" in cell]
    ratings, result, board, results, plot, groups, top = outputs
    assert "5,000" in ratings["text/plain"] and len(ratings["text/plain"]) < 500
    tables = ((result, "rmse"), (board, "verdict"), (results, "mean rank"), (groups, "tail"), (top, "because"))
    for shown, word in tables:
        assert "<table" in shown["text/html"] and word in shown["text/html"]
    assert "svd_ridge" in plot["image/svg+xml"] and (tmp_path / "given.pdf").read_bytes().startswith(b"%PDF")
