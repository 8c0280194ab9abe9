import shutil

import pytest
from mlflow import MlflowClient


@pytest.fixture
def run_id(project, request):
    """The sample run of the test module's format, in a store of its own, beside its input files."""
    shutil.copytree(request.module.STORED, project, dirs_exist_ok=True)
    client = MlflowClient(f"sqlite:///{project}/mlflow.db")
    experiment = client.create_experiment("old", (project / "old").as_uri())
    run_id = client.create_run(experiment, tags={"identity": "old"}).info.run_id
    client.log_artifacts(run_id, "run")
    client.set_terminated(run_id)
    return run_id
