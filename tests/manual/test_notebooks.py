"""Runs the example notebook in a Jupyter kernel."""

import nbformat
from example_files import ROOT
from nbclient import NotebookClient


def test_dataframes_notebook_runs(tmp_path):
    notebook = nbformat.read(ROOT / "examples" / "dataframes.ipynb", as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    _, viewer, events, _ = (
        output.data["text/html"] for output in outputs if "text/html" in output.get("data", ())
    )
    assert viewer.startswith("<iframe")
    assert "Justice.Arrest-Jail" in events
    assert (tmp_path / "report.html").is_file()
