import pytest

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
