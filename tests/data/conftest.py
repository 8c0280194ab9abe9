import re
import shlex

import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import OmegaConf

from jester_eval.cli.overrides import protect_text
from jester_eval.common.errors import UserError
from jester_eval.data import File


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("JESTER_EVAL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def write(tmp_path):
    def write(content, name="ratings.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def load(write):
    """Ratings from a file's content, or from its path."""
    return lambda file, **options: File(path=write(file) if isinstance(file, str | bytes) else file, **options).load()


@pytest.fixture
def refusal(load):
    def refusal(file, **options):
        with pytest.raises(UserError) as caught:
            load(file, **options)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return refusal


@pytest.fixture(scope="session")
def cells():
    return lambda ratings: {
        (ratings.user_ids[user], ratings.item_ids[item]): value
        for user, item, value in zip(ratings.users, ratings.items, ratings.values.tolist(), strict=True)
    }


@pytest.fixture(scope="session")
def offers():
    """The settings that a message offers, each read as the shell and the command line would read it."""
    one = r"""(?:"data\.[^"=]+=[^"]*"|data\.[\w.]+=(?:\[[^\]]*\]|[\w.-]*\w))"""

    def settings(text):
        overrides = [protect_text(word, sweeping=False) for word in shlex.split(text)]
        config = OmegaConf.create()
        for override in OverridesParser.create().parse_overrides(overrides):
            OmegaConf.update(config, override.key_or_group, override.value())
        return OmegaConf.to_container(config)["data"]

    return lambda message: [settings(text) for text in re.findall(f"{one}(?: {one})*", message)]
