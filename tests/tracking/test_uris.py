import pytest

from jester_eval.tracking.uris import redact, scrub, split_login


@pytest.mark.parametrize(
    ("uri", "shown"),
    [
        ("postgresql://me:pw@db:5432/mlflow", "postgresql://me:***@db:5432/mlflow"),
        ("https://me:p@s/s:w#rd@host", "https://me:***@host"),
        ("https://me@work:pw@host", "https://me@work:***@host"),
        (
            "postgresql://db/mlflow?user=me&password=pw&sslmode=x",
            "postgresql://db/mlflow?user=me&password=***&sslmode=x",
        ),
        ("me:pw@host:5000", "me:***@host:5000"),
        ("tracking.uri=me:p@w@host", "tracking.uri=me:***@host"),
        ("data.path=a:b@c.csv", "data.path=a:b@c.csv"),
        ("C:/me@work/mlflow.db", "C:/me@work/mlflow.db"),
        ("http://host:5000", "http://host:5000"),
        ("sqlite:///C:/me@work/mlflow.db", "sqlite:///C:/me@work/mlflow.db"),
    ],
)
def test_redact(uri, shown):
    assert redact(uri) == shown


def test_a_password_is_found_escaped_or_not():
    uri = "http://me:a%40b@host"
    assert scrub("a%40b or a@b", uri) == "*** or ***"
    assert split_login(uri) == ("http://host", ("me", "a@b"))
