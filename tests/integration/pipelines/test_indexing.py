"""`tcam index` on drawn clips, with the local executor and a real encoder. Only copies of the index are changed."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tcam import open_index
from tcam.api import describe
from tcam.datasets.drawn import FPS, HEIGHT, WIDTH, Sprite, car, film, football
from tcam.errors import TcamError
from tcam.index.reader import Index
from tcam.index.schemas import ANNOTATION_TABLES, SCHEMAS
from tcam.models.encoders import ENCODERS
from tcam.models.encoders.cache import embed_texts
from tcam.stages.components import Components
from tcam.stages.describe import stage_sightings
from tcam.text.sentence_bank import SentenceBank
from tcam.tracking.masks.regions import decode_mask
from tcam.video.types import Frame
from tcam.video.writing import write_mp4

from support.commands import tcam, tcam_json
from support.labelled import TEXTS, two_cars, unit_vectors
from support.processes import ROOT
from support.served import encoder, encoder_settings, quick_options
from support.stored import BANK, rewrite

RIGHTWARD = Sprite(car(), lambda t: (90 + 100 * t, 225))
LEFTWARD = Sprite(car((40, 80, 200))[:, ::-1], lambda t: (400 - 100 * t, 140))


def mirrored(frames):
    return (Frame(frame.time_s, np.ascontiguousarray(frame.image[:, ::-1])) for frame in frames)


def write_archive(folder):
    films = {
        "gate/0810 right.mp4": film([RIGHTWARD], 3),
        "gate/0820 mirror.mp4": mirrored(film([RIGHTWARD], 3)),
        "gate/0930 followed.mp4": film([Sprite(car(), lambda t: (240 + 90 * t, 205))], 9, pan_px_s=90),
        "gate/0940 right.mp4": film([RIGHTWARD], 3, seed=3),
        "yard/0810 two.mp4": film([LEFTWARD, RIGHTWARD], 3),
        "yard/0820 [ball] é.mp4": film([Sprite(football(), lambda t: (240, 40 + 50 * t * t))], 2),
        "yard/0830 pan.mp4": film([Sprite(car(), lambda t: (300, 205))], 2, pan_px_s=80),
        "yard/0840 one.mp4": film([RIGHTWARD], 1 / FPS),
        "yard/0850 three.mp4": film([RIGHTWARD], 3 / FPS),
    }
    for name, frames in films.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_mp4(folder / name, frames, FPS)
    (folder / "yard/0900 broken.mp4").write_bytes((folder / "gate/0810 right.mp4").read_bytes()[:40])
    (folder / "yard/0910 frames").mkdir()
    for number, frame in enumerate(film([LEFTWARD], 2)):
        Image.fromarray(frame.image).save(folder / f"yard/0910 frames/{number}.jpg", quality=90)
    names = [path.relative_to(folder) for path in folder.glob("*/*")]
    rows = [(str(name), name.parts[0], f"2026-03-01 {name.name[:2]}:{name.name[2:4]}") for name in names]
    pd.DataFrame(rows, columns=["path", "source", "recorded_at"]).to_csv(folder / "list.csv", index=False)


@dataclass
class Run:
    folder: Path
    summary: dict

    def table(self, name, video=None):
        rows = pd.read_parquet(self.folder / "index" / name)
        if video is None:
            return rows
        videos = self.table("videos")
        return rows[rows.video_id == videos[videos.path.str.contains(video, regex=False)].video_id.item()]

    def best(self, video):
        return self.table("expressions", video).sort_values("score").iloc[-1]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pipeline")
    write_archive(folder / "videos")
    options = ["--set=segment_s=6", *quick_options()]
    return Run(folder, tcam_json("index", folder / "videos/list.csv", folder / "index", *options))


@pytest.fixture
def copy(run, tmp_path):
    return shutil.copytree(run.folder / "index", tmp_path / "index")


def assert_same_rows(first, second, tables, without=()):
    for table in tables:
        frames = (
            pd.read_parquet(root / table).drop(columns=list(without), errors="ignore") for root in (first, second)
        )
        pd.testing.assert_frame_equal(
            *(each.sort_values("video_id", kind="stable", ignore_index=True) for each in frames)
        )


def test_a_bad_file_is_set_aside_and_the_rest_are_done(run):
    assert (run.summary["ok"], run.summary["failed"]) == (10, 1)
    broken = run.table("videos", "broken").iloc[0]
    assert broken.status == "failed"
    assert "not a video" in broken.error
    counts = [run.table("videos", name).n_frames.item() for name in ("one", "three", "followed", "frames")]
    assert counts == [1, 3, 9 * FPS, 2 * FPS]


@pytest.mark.parametrize(
    ("video", "direction", "centre_px"),
    [
        ("0810 right", "right", RIGHTWARD.centre_px),
        ("mirror", "left", lambda t: (WIDTH - RIGHTWARD.centre_px(t)[0], 225)),
        ("followed", "right", lambda t: (240, 205)),
        ("frames", "left", LEFTWARD.centre_px),
    ],
)
def test_a_car_is_found_where_it_is_and_going_its_way(run, video, direction, centre_px):
    best = run.best(video)
    assert best.direction == direction
    assert direction in best.text
    assert run.table("entities", video).set_index("entity_id").category[best.entity_id] == "vehicle"
    regions = run.table("regions").query("expression_id == @best.expression_id")
    assert len(regions) > 0.4 * run.table("videos", video).n_frames.item()
    truth = np.array([centre_px(time_s) for time_s in regions.time_s])
    centres = np.column_stack([regions.x0 + regions.x1, regions.y0 + regions.y1]) / 2
    assert np.median(np.linalg.norm(centres - truth, axis=1)) < 15
    region, (x, y) = regions.iloc[len(regions) // 2], truth[len(regions) // 2]
    mask = decode_mask(region["mask"], region.mask_height, region.mask_width)
    assert mask[int((y + 5) * region.mask_height / HEIGHT), int(x * region.mask_width / WIDTH)]
    assert 0.03 < mask.mean() < 0.1


def test_a_falling_ball(run):
    assert (run.best("ball").direction, run.best("ball").subject[-4:]) == ("down", "ball")


def test_look_alikes_are_two_movers_told_apart_by_motion(run):
    movers = run.table("entities", "two").query("score > 0.3").sort_values("first_x")
    assert np.cos(np.radians(movers.heading_deg)).tolist() == pytest.approx([1, -1], abs=0.05)
    assert movers.speed_px_s.tolist() == pytest.approx([100, 100], rel=0.2)
    assert movers.speed_sides_s.tolist() == pytest.approx([1.1, 1.1], rel=0.3)


def test_a_pan_over_a_parked_car_has_no_mover(run):
    assert run.table("expressions", "pan").empty
    assert run.table("clips", "pan").camera_pan_px_s.item() == pytest.approx(80, abs=2)


def test_a_mover_keeps_its_id_across_clips_and_segments(run):
    assert run.table("clips", "followed").start_s.tolist() == pytest.approx([0, 6])
    entity = run.table("entities", "followed").query("score > 0.3")
    assert (entity.start_s.item(), entity.end_s.item()) == pytest.approx((0, 9), abs=0.3)


def test_the_tables_agree_with_each_other(run):
    expressions, entities, regions, tracks = map(run.table, ("expressions", "entities", "regions", "tracks"))
    assert expressions.expression_id.is_unique
    assert entities.entity_id.is_unique
    assert set(expressions.entity_id) == set(entities.entity_id)
    assert set(regions.expression_id) == set(expressions.expression_id)
    assert not regions.duplicated(["expression_id", "frame"]).any()
    assert expressions.score.between(0, 1).all()
    known = set(zip(tracks.video_id, tracks.track_id, strict=True))
    assert len(known) == len(tracks)
    for row in expressions.itertuples():
        assert len(row.track_ids) == len(row.relevance)
        assert {(row.video_id, track_id) for track_id in row.track_ids} <= known


def test_running_again_rewrites_nothing(run, copy):
    def stamps():
        files = copy.rglob("*.*")
        return {path: path.stat().st_mtime_ns for path in files if path.parent.name != "runs"}

    before = stamps()
    result = tcam("index", run.folder / "videos", copy, "--strict", status=1)
    assert "10 done, 1 failed" in result.stdout
    assert "extracted 0 and annotated 0" in result.stdout
    assert "[ball]" in result.stdout
    assert stamps() == before


def test_other_extraction_settings_are_never_mixed_in(run, copy):
    assert "fps=12.0" in tcam("index", run.folder / "videos", copy, "--set", "fps=6", status=2).stderr


def test_status_tells_of_the_first_run(run):
    status = tcam_json("status", run.folder / "index")
    assert (status["ok"], status["failed"], status["to_annotate"]) == (10, 1, 0)
    assert status["expressions"] == len(run.table("expressions"))
    first, seconds = status["runs"][-1], run.table("videos").duration_s.sum()
    assert (first["outcome"], first["counts"]["extracted"], first["counts"]["annotated"]) == ("finished", 11, 10)
    assert first["footage_s"] == pytest.approx({"extract": seconds, "annotate": seconds}, abs=0.1)
    assert 0.5 * first["wall_s"] < sum(first["stage_s"].values()) <= first["wall_s"] + 0.5


def test_a_run_that_is_out_of_time_ends_cleanly_and_the_next_goes_on(run, tmp_path):
    video, index = run.folder / "videos/gate/0930 followed.mp4", tmp_path / "index"
    summary = tcam_json("extract", video, index, *quick_options(), "--set=segment_s=6", "--max-hours=0.0001")
    assert (summary["extracted"], summary["left"]) == (0, 1)
    assert tcam_json("extract", video, index)["extracted"] == 1
    runs = tcam_json("status", index)["runs"]
    assert [(each["outcome"], each["footage_s"]["extract"]) for each in runs] == [("finished", 3), ("stopped", 6)]
    tracks = pd.read_parquet(index / "tracks").drop(columns="video_id")
    pd.testing.assert_frame_equal(tracks, run.table("tracks", "followed").reset_index()[tracks.columns])


def test_render_paints_each_mover_in_its_own_colour_and_leaves_the_rest(run, tmp_path):
    tcam("render", run.folder / "index", "0810 two.mp4", tmp_path / "out.mp4")
    with av.open(tmp_path / "out.mp4") as container:
        painted = [frame.to_ndarray(format="rgb24").astype(float) for frame in container.decode(video=0)]
    source = [frame.image for frame in film([LEFTWARD, RIGHTWARD], 3)]
    assert len(painted) == len(source)
    paint = (painted[18] - 0.6 * source[18]) / 0.4
    places = (map(int, sprite.centre_px(18 / FPS)) for sprite in (LEFTWARD, RIGHTWARD))
    first, second = (np.median(paint[y : y + 12, x - 20 : x + 20], axis=(0, 1)) for x, y in places)
    assert min(first.max(), second.max()) > 220
    assert np.abs(first - second).max() > 100
    assert np.abs(painted[18] - source[18])[:40].mean() < 6


def test_a_fresh_index_is_searched(run):
    hits = tcam_json("search", run.folder / "index", "a soccer ball dropping", "--limit=1")
    assert [Path(hit["uri"]).name for hit in hits] == ["0820 [ball] é.mp4"]


def test_the_readmes_example_answers_without_tcam(run):
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    code = f"import sys; sys.modules['tcam'] = None\n{example}\nprint(*sorted(leftward.uri), sep='|')"
    uris = subprocess.check_output([sys.executable, "-c", code], cwd=run.folder, text=True).splitlines()[-1]
    assert [Path(uri).stem for uri in uris.split("|")] == ["0820 mirror", "0810 two", "0910 frames"]


def test_the_cookbook_finds_the_car_that_goes_against_the_others(run):
    query = re.search(r"## Against.*?```sql\n(.*?)```", (ROOT / "docs/cookbook.md").read_text(), re.DOTALL)[1]
    assert open_index(run.folder / "index").connect().sql(query).df().path.tolist() == ["gate/0820 mirror.mp4"]


@pytest.mark.usefixtures("computing_afresh")
def test_a_repair_redoes_only_the_damaged_video_and_gives_the_same_rows(run, copy):
    [video_id] = run.table("videos", "two").video_id
    (copy / f"tracks/{video_id}.parquet").unlink()
    result = tcam_json("check", copy, "--repair")
    assert (result["extracted"], result["annotated"], result["damage"]) == (1, 1, [])
    assert_same_rows(run.folder / "index", copy, SCHEMAS)


@pytest.mark.usefixtures("computing_afresh")
def test_a_touched_video_is_redone_with_the_same_rows(run, copy, tmp_path):
    (video := tmp_path / "yard/0810 two.mp4").parent.mkdir()
    shutil.copy(run.folder / "videos/yard/0810 two.mp4", video)
    rewrite(Index(str(copy)), "videos", lambda row: [row | {"uri": f"{tmp_path}/{row['path']}"}])
    summary = tcam_json("index", video, copy)
    assert (summary["extracted"], summary["annotated"]) == (1, 1)
    assert_same_rows(run.folder / "index", copy, SCHEMAS.keys() - {"videos"}, without=["uri"])


def test_stored_instances_give_the_same_rows_as_fresh_ones(run, copy, monkeypatch):
    monkeypatch.delattr("tcam.stages.track.track_chunk")
    assert tcam_json("annotate", copy, "--set=discovery.count=4")["annotated"] == 10  # which only a flat bank heeds
    assert_same_rows(run.folder / "index", copy, ANNOTATION_TABLES, without=["annotation_id"])


@pytest.mark.needs("SAM 2")
def test_a_new_bank_needs_no_source_and_sam2_reports_each_as_missing(copy, tmp_path):
    (tmp_path / "bank.yaml").write_text(BANK)
    rewrite(index := Index(str(copy)), "videos", lambda row: [row | {"uri": row["uri"] + " gone"}])
    options = ["--set=masks=sam2", "--bank", tmp_path / "bank.yaml", "--json", "--strict"]
    summary = json.loads(tcam("annotate", copy, *options, status=1).stdout)
    assert tcam_json("annotate", copy, "--dry-run")["to_annotate"] == []
    assert (summary["annotated"], len(summary["postponed"])) == (10, 10)
    assert all("source is missing" in each["error"] for each in summary["postponed"])
    assert "automobile heading left" in set(pd.read_parquet(copy / "expressions").text)
    assert set(pd.read_parquet(copy / "regions").mask_source) == {"tracks"}
    rewrite(index, "videos", lambda row: [row | {"uri": row["uri"].removesuffix(" gone")}])
    assert len(tcam_json("annotate", copy, "--dry-run")["to_annotate"]) == 10


def test_describe_gives_the_rows_of_the_index(run):
    found = describe(
        run.folder / "videos/yard/0810 two.mp4", settings={"encoder": encoder(), "detector": "none", "segment_s": 6}
    )
    for name in ("entities", "expressions", "regions"):
        ours, theirs = getattr(found, name), run.table(name, "two").reset_index(drop=True)
        columns = [column for column in ours if not column.endswith(("_id", "entity_ids"))]
        pd.testing.assert_frame_equal(ours[columns], theirs[columns], atol=1e-3)


def test_describe_warns_of_a_truncated_file_and_refuses_a_broken_one(run, tmp_path, warnings):
    data = (run.folder / "videos/gate/0810 right.mp4").read_bytes()
    (tmp_path / "short.mp4").write_bytes(data[: 9 * len(data) // 10])
    assert len(describe(tmp_path / "short.mp4", settings={"encoder": encoder(), "detector": "none"}).entities) == 1
    assert "short.mp4 is damaged or cut short" in warnings.getvalue()
    with pytest.raises(TcamError, match="not a video"):
        describe(run.folder / "videos/yard/0900 broken.mp4", settings={"encoder": encoder(), "detector": "none"})


def test_describe_takes_many_videos_and_builds_its_models_once(run, tmp_path, monkeypatch, warnings):
    built = []
    monkeypatch.setattr("tcam.stages.annotate.Components", lambda *given: built.append(1) or Components(*given))
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        write_mp4(tmp_path / name / "v.mp4", film([Sprite(car(), lambda t: (100 + 100 * t, 210))], 1), FPS)
    videos = [tmp_path / "a/v.mp4", run.folder / "videos/yard/0900 broken.mp4", tmp_path / "b"]
    found = describe(videos, settings={"encoder": encoder(), "detector": "none"})
    assert (found.videos.status.tolist(), built) == (["ok", "failed", "ok"], [1])
    assert (found.entities.video_id.nunique(), "broken.mp4 failed" in warnings.getvalue()) == (2, True)


def test_a_fault_in_one_video_postpones_it_and_spares_the_others(run, copy, monkeypatch):
    def failing(parts, chunks, *more):
        return 1 / 0 if "two" in chunks.staged.row["path"] else stage_sightings(parts, chunks, *more)

    monkeypatch.setattr("tcam.stages.annotate.stage_sightings", failing)
    assert "0810 two.mp4': ZeroDivisionError" in tcam("annotate", copy, "--set=min_score=0.2", status=1).stderr
    assert tcam_json("status", copy)["to_annotate"] == 1


def test_the_starter_finds_the_true_sentences_among_30000(tmp_path):
    """All but five of the embeddings are synthetic."""
    real = [*TEXTS, "the red car standing still", "a horse moving left", "an aeroplane taking off"]
    settings = encoder_settings()
    embeddings = embed_texts(ENCODERS[settings.encoder](settings, "cpu"), real)
    texts = [*real, *(f"thing {number} moving left" for number in range(30_000 - len(real)))]
    synthetic = unit_vectors(len(texts) - len(real), embeddings.shape[1]).astype(np.float16) / 10
    embeddings = np.concatenate([embeddings, synthetic])
    (tmp_path / "bank").write_bytes(SentenceBank(texts, embeddings, settings.encoder_name).dump())
    write_mp4(tmp_path / "v.mp4", film(two_cars(0), 2), FPS)
    tcam("index", tmp_path / "v.mp4", tmp_path / "index", "--bank", tmp_path / "bank", *quick_options())

    found = pd.read_parquet(tmp_path / "index/expressions").query("moving")
    found = found.merge(pd.read_parquet(tmp_path / "index/entities"), on=["entity_id", "subject"])
    assert {
        (row.text, row.subject, row.category, row.direction, row.last_x > row.first_x) for row in found.itertuples()
    } == {
        (TEXTS[0], "car", "vehicle", "right", True),
        (TEXTS[1], "car", "vehicle", "left", False),
    }
    (tmp_path / "other").write_bytes(SentenceBank(real, embeddings[:5], "open_clip RN50 openai").dump())
    message = tcam("annotate", tmp_path / "index", "--bank", tmp_path / "other", status=2).stderr
    assert "open_clip RN50 openai" in message
    assert settings.encoder_name in message
