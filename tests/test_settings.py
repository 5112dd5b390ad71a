import pytest

from tcam.errors import UsageError
from tcam.settings import Settings, flatten, resolve_settings

from support import ROOT


def test_each_layer_overrides_the_one_before(tmp_path):
    (tmp_path / "c.yaml").write_bytes("\ufefffps: 6\r\nclip_s: 3\r\ntrain:\r\n  learning_rate: 1e-4\r\n".encode())
    settings = resolve_settings({"fps": 4, "keyframe_s": 1}, "light", str(tmp_path / "c.yaml"), ["clip_s = 2"])
    assert (settings.keyframe_s, settings.fps, settings.clip_s, settings.train.learning_rate) == (1, 6, 2, 1e-4)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("fsp=3", "Did you mean 'fps'"),
        ("fps=fast", "fps='fast'"),
        ("fps=nan", "fps='nan'"),
        ("fps", "key=value"),
        ("tracker=other", "'flow'"),
        ("model.heads=5", "must divide"),
        ("path_pattern=(?P<camera>.*)", "name its groups"),
    ],
)
def test_a_bad_setting_is_named(assignment, message):
    with pytest.raises(UsageError, match=message):
        resolve_settings(assignments=[assignment])


def test_the_manual_gives_every_setting_with_its_default():
    page = (ROOT / "docs/settings.md").read_text()
    for name, default in flatten(Settings().model_dump()).items():
        assert f"| `{name}` | {'none' if default is None else f'`{default}`'} |" in page
