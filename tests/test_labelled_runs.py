"""`tcam train`, `evaluate` and `ablate` on labelled videos, and annotation with whole sentences, on a real Ray."""

import json
from importlib.util import find_spec

import av
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from pipelines.figures import print_ablation, print_evaluation
from tcam.datasets.drawn import FPS, film
from tcam.discovery.sentence_bank import SentenceBank
from tcam.encoders import ENCODERS
from tcam.encoders.cache import embed_texts
from tcam.settings import Settings
from tcam.storage import write_bytes
from tcam.video.writing import write_mp4

from labelled import TEXTS, two_cars, unit_vectors, write_mevis, write_picture
from random_weights import clip_weights, cotracker_weights
from served import encoder_option, encoder_settings
from support import ROOT, tcam, tcam_json

BRIEFLY = ["--set=train.steps=4", "--set=train.batch_clips=2", "--set=train.reports=1", "--set=train.workers=1"]


def test_look_alikes_are_told_apart_by_their_motion_and_the_model_labels_an_archive(tmp_path, capsys):
    options = ["--tables", tmp_path / "tables", "--config", ROOT / "benchmarks/rendered.yaml", "--set=train.steps=400"]
    # One report, so that the last weights are tested: four held-out clips can favour a half-trained checkpoint.
    options += ["--set=train.alignment=bce", "--set=train.workers=1", "--set=train.reports=1"]
    [table] = tcam_json("ablate", "3", "rendered:10", tmp_path / "runs", encoder_option(), *options)
    assert table["rows"][0]["measured"]["pick"] >= 80
    print_ablation(table)
    assert "(simulated)" in capsys.readouterr().out

    write_mp4(tmp_path / "v.mp4", film(two_cars(0), 2), FPS)
    tcam("index", tmp_path / "v.mp4", tmp_path / "index", "--model", tmp_path / "runs/full")
    found = pd.read_parquet(tmp_path / "index/expressions")
    assert len(found)
    assert all(text.startswith("the ") for text in found.text)
    assert set(found.subject) <= {"car", "ball"}
    assert set(pd.read_parquet(tmp_path / "index/regions").expression_id) == set(found.expression_id)


def test_the_starter_finds_the_true_sentences_among_150000(tmp_path):
    """All but five of the embeddings are synthetic."""
    real = [*TEXTS, "the red car standing still", "a horse moving left", "an aeroplane taking off"]
    settings = encoder_settings()
    embeddings = embed_texts(ENCODERS[settings.encoder](settings, "cpu"), real)
    texts = [*real, *(f"thing {number} moving left" for number in range(150_000 - len(real)))]
    synthetic = unit_vectors(len(texts) - len(real), embeddings.shape[1]).astype(np.float16) / 10
    embeddings = np.concatenate([embeddings, synthetic])
    (tmp_path / "bank").write_bytes(SentenceBank(texts, embeddings, settings.encoder_name).dump())
    write_mp4(tmp_path / "v.mp4", film(two_cars(0), 2), FPS)
    tcam("index", tmp_path / "v.mp4", tmp_path / "index", "--bank", tmp_path / "bank", encoder_option())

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


@pytest.mark.needs("SAM 2")
def test_paper_and_full_run_from_extraction_to_annotation_with_random_weights(tmp_path):
    """Without the `cotracker` extra, flow stands in for that part."""
    tracker = "cotracker3" if find_spec("cotracker") else "flow"
    options = [f"--set=tracker={tracker}", f"--set=encoder_weights={clip_weights(tmp_path)}", "--set=fps=2"]
    if tracker == "cotracker3":
        options += [f"--set=tracker_weights={cotracker_weights(tmp_path)}", "--set=track_grid=6"]
    write_mevis(f"{tmp_path}/data/train", videos=2)
    video, run = tmp_path / "data/train/JPEGImages/video0", tmp_path / "run"

    log = tcam("train", f"mevis:{tmp_path}/data", run, "--preset=paper", *options, *BRIEFLY).stderr
    assert ("non-commercial" in log) == (tracker == "cotracker3")
    tcam("index", video, tmp_path / "paper", "--model", run, "--set=folder_fps=6", "--set=min_score=0")
    assert set(pd.read_parquet(tmp_path / "paper/expressions").text) & set(TEXTS)
    features = pd.read_parquet(tmp_path / "paper/features")
    assert (len(features), len(features.embedding[0]), features.patch_rows[0]) == (4, 512, 7)

    (tmp_path / "bank.yaml").write_text("subjects: {vehicle: {common: {car: []}}}\nmotions: [{text: moving}]")
    summary = tcam_json("index", video, tmp_path / "full", "--preset=full", "--bank", tmp_path / "bank.yaml", *options)
    assert (summary["ok"], summary["annotated"]) == (1, 1)
    assert len(pd.read_parquet(tmp_path / "full/tracks"))
    message = tcam("index", video, tmp_path / "light", "--preset=light", "--model", run, status=2).stderr
    assert "open_clip ViT-B-32" in message
    assert Settings().encoder_name in message


def test_own_boxes_are_scored_as_tubes_and_a_label_past_the_end_is_named(tmp_path):
    rows = ["video,text,frame,x0,y0,x1,y1"]
    for number in range(2):
        write_mp4(tmp_path / f"{number}.mp4", film(two_cars(number), 2), FPS)
        for text, sprite in zip(TEXTS, two_cars(number), strict=True):
            for frame in (0, 47):
                x, y = sprite.centre_px(frame / FPS)
                rows.append(f"{number}.mp4,{text},{frame},{x - 70},{y - 32},{x + 70},{y + 32}")
    (tmp_path / "train.csv").write_text("\n".join(rows))
    figures = tcam_json("evaluate", f"clips:{tmp_path}", "--split=train", encoder_option())
    assert (figures["JF"], figures["vIoU@0.3"]) == (None, 100)
    assert figures["m_tIoU"] > 80

    (tmp_path / "train.csv").write_text("\n".join([*rows, "1.mp4,a late one,48,0,0,9,9"]))
    refusal = tcam("train", f"clips:{tmp_path}", tmp_path / "late", encoder_option(), status=2)
    assert "1.mp4 has 48 frames" in refusal.stderr


def test_real_footage_with_every_fourth_frame(real_data, tmp_path, capsys):
    masks, meta, codes = json.loads((real_data / "davis/masks.json").read_text()), {}, {}
    for name, text in (("bear", "a bear walking"), ("dog", "a dog")):
        with av.open(real_data / f"davis/videos/{name}.mp4") as container:
            frames = {
                f"{number:05d}": frame.to_image()
                for number, frame in enumerate(container.decode(video=0))
                if number % 4 == 0
            }
        for stem, picture in frames.items():
            write_picture(f"{tmp_path}/valid_u/JPEGImages/{name}/{stem}.jpg", picture)
        meta[name] = {"frames": list(frames), "expressions": {"0": {"exp": text, "anno_id": [name]}}}
        codes[name] = masks[name]["1"][::4]
    write_bytes(f"{tmp_path}/valid_u/meta_expressions.json", json.dumps({"videos": meta}).encode())
    write_bytes(f"{tmp_path}/valid_u/mask_dict.json", json.dumps(codes).encode())
    (tmp_path / "bank.txt").write_text("a bear walking\na dog\na ship sailing\na man jumping")

    command = ["evaluate", f"mevis:{tmp_path}", "--export", tmp_path / "out", encoder_option()]
    figures = tcam_json(*command, "--bank", tmp_path / "bank.txt")
    assert figures["J"] > 35
    assert figures["JF"] == pytest.approx((figures["J"] + figures["F"]) / 2, abs=1e-3)
    assert (figures["V2T_R@1"], figures["precision_exact"]) == (100, 100)
    assert figures["random"]["precision_exact"] < 60
    assert sorted(path.name for path in (tmp_path / "out/dog/0").iterdir()) == [
        f"{stem}.png" for stem in meta["dog"]["frames"]
    ]
    assert Image.open(tmp_path / "out/dog/0/00004.png").size == (854, 480)
    print_evaluation(figures)
    assert f"{figures['JF']:.1f}" in capsys.readouterr().out
    assert "not empty" in tcam(*command, status=2).stderr
