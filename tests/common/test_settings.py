import json

import pytest

from jester_eval.common import catalog
from jester_eval.common.errors import UserError
from jester_eval.common.files import replacing
from jester_eval.common.settings import build
from jester_eval.models import SVD, Hybrid, Model, UserCF


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"neighbors": 5}, "model.neighbors is not a setting. Did you mean 'neighbours'?"),
        ({"neighbours": 0}, "model.neighbours=0 is not allowed: it should be greater than 0."),
        ({"neighbours": 2.5}, "model.neighbours=2.5 is not allowed"),
        ({"neighbours": True}, "it should be a number"),
        ({"similarity": "cosin"}, "'cosine', 'pearson' or 'msd'"),
    ],
)
def test_bad_values_are_refused_by_name(values, message):
    with pytest.raises(UserError) as caught:
        UserCF(**values)
    assert message in str(caught.value)


def test_nan_is_no_value():
    with pytest.raises(UserError, match="share"):
        SVD(share=float("nan"))


def test_nested_config_survives_json_under_public_names():
    config = json.loads(json.dumps(Hybrid(members=["bias", {"name": "svd", "rank": 3}]).config()))
    assert config["members"][1]["_target_"] == "jester_eval.models.SVD"
    assert build(config, Model).members[1].rank == 3


def test_changes_are_measured_from_the_named_config():
    assert catalog.changes(catalog.create(Model, "item_cf_centered", neighbours=5)) == {"neighbours": 5}


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "out").write_text("old")
    with pytest.raises(UserError, match="No space"), replacing(tmp_path / "out") as scratch:
        scratch.write_text("half")
        raise OSError(28, "No space left on device")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "old")]
