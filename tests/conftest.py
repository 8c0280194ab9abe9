import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=30, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data_dir():
    """The original Jester files, which are not part of the project."""
    folder = os.environ.get("JESTER_EVAL_DATA")
    if not folder or not (Path(folder) / "Jester5k_2016.rda").exists():
        pytest.skip("JESTER_EVAL_DATA does not name a folder with the original Jester files")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def reference_dir(data_dir):
    """The reference split and recommenderlab's predictions on it."""
    folder = data_dir.parent / "reference"
    if not folder.exists():
        pytest.skip("there is no reference folder beside JESTER_EVAL_DATA")
    return folder


@pytest.fixture(scope="session")
def recommenderlab_dir():
    """recommenderlab's data folder, with Jester5k.rda and MovieLense.rda."""
    folder = os.environ.get("RECOMMENDERLAB_DATA")
    if not folder:
        pytest.skip("RECOMMENDERLAB_DATA does not name recommenderlab's data folder")
    return Path(folder).resolve()
