"""Mistakes that show only once a model's package is imported."""

import pytest

from support.commands import assert_one_clear_line


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("index a.mp4 I --set encoder=open_clip --set encoder_weights=/no/file", 1, "tags are: openai"),
        ("train mnist I", 2, "no data set 'mnist'"),
        ("train rendered I --set model.width=32", 2, "train.start=random"),
        ("ablate 9 rendered I", 2, "no table '9'"),
    ],
)
def test_one_clear_line(tmp_path, monkeypatch, arguments, status, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.mp4").write_text("x")
    assert_one_clear_line(arguments, status, message)
