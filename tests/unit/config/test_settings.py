import pytest

from tcam.api.arguments import overrides_of
from tcam.config.presets import LABELLED_TRAINING, Overrides, flatten
from tcam.config.settings import Settings
from tcam.errors import UsageError

from support.processes import ROOT


def test_each_layer_overrides_the_one_before(tmp_path):
    (tmp_path / "c.yaml").write_bytes("\ufefffps: 6\r\nclip_s: 3\r\ntrain:\r\n  learning_rate: 1e-4\r\n".encode())
    settings = Overrides("light", str(tmp_path / "c.yaml"), ["clip_s = 2"]).over(
        {"tracker": "cotracker3", "min_score": 1}
    )
    assert (settings.min_score, settings.fps, settings.clip_s, settings.train.learning_rate) == (1, 6, 2, 1e-4)
    assert settings.tracker == "flow"


def test_weights_follow_the_encoder_unless_they_are_named():
    stored = Settings().model_dump()
    assert Overrides("full").over(stored).encoder_name == "open_clip ViT-B-32 openai"
    assert Overrides("full", None, ["encoder=siglip"]).over().encoder_name == Settings().encoder_name
    assert Overrides(None, None, ["encoder_weights=tag", "encoder=open_clip"]).over(stored).encoder_weights == "tag"
    assert Overrides("light").over(stored | {"encoder_weights": "mine"}).encoder_weights == "mine"


def test_a_relative_path_of_weights_is_made_absolute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "w.pth").touch()
    assert Overrides(assignments=["tracker_weights=w.pth"]).over().tracker_weights == str(tmp_path / "w.pth")


def test_the_paper_preset_has_the_papers_numbers_and_steps_replace_its_epochs():
    paper = Overrides("paper").over(LABELLED_TRAINING)
    assert (paper.track_grid**2, paper.reseed_frames, paper.fps * paper.clip_s) == (576, 0, 16)
    assert (paper.model.width, paper.model.heads, paper.train.spatial_weight) == (256, 16, 0.1)
    assert (paper.train.epochs, paper.train.learning_rate, paper.train.start) == (500, 1e-4, "random")
    assert Overrides("paper", None, ["train.steps=5"]).over().train.epochs is None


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
        Overrides(assignments=[assignment]).over()


def test_the_manual_gives_every_setting_with_its_default():
    page = (ROOT / "docs/settings.md").read_text()
    for name, default in flatten(Settings().model_dump()).items():
        shown = "none" if default is None else f"`{str(default).lower() if isinstance(default, bool) else default}`"
        assert f"| `{name}` | {shown} |" in page


def test_pythons_settings_may_be_nested_or_dotted_and_lie_over_its_file(tmp_path):
    (tmp_path / "c.yaml").write_text("discovery: {count: 5, short_list: 7}\ntime_format: '%Y%m%d'")
    given = {"discovery": {"count": 2}, "discovery.threshold": 0.25, "time_format": None, "mask_weights": tmp_path}
    settings = overrides_of("paper", tmp_path / "c.yaml", given).over()
    assert settings.discovery.model_dump().items() >= {"strategy": "percentile", "short_list": 7, "count": 2}.items()
    assert (settings.discovery.threshold, settings.time_format, settings.mask_weights) == (0.25, None, str(tmp_path))
    with pytest.raises(UsageError, match=r"no setting 'discovery\.cuont'\. Did you mean 'discovery\.count'"):
        overrides_of(None, None, {"discovery": {"cuont": 2}})
