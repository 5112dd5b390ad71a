"""`tcam evaluate`, with the local executor."""

import json

import av
import pytest
from PIL import Image

from pipelines.cli.figures import print_evaluation
from tcam.datasets.drawn import FPS, film
from tcam.io.storage import write_bytes
from tcam.video.writing import write_mp4

from support.commands import tcam, tcam_json
from support.labelled import TEXTS, two_cars, write_picture
from support.served import quick_options


def test_own_boxes_are_scored_as_tubes_and_a_label_past_the_end_is_named(tmp_path):
    rows = ["video,text,frame,x0,y0,x1,y1"]
    for number in range(2):
        write_mp4(tmp_path / f"{number}.mp4", film(two_cars(number), 2), FPS)
        for text, sprite in zip(TEXTS, two_cars(number), strict=True):
            for frame in (0, 47):
                x, y = sprite.centre_px(frame / FPS)
                rows.append(f"{number}.mp4,{text},{frame},{x - 70},{y - 32},{x + 70},{y + 32}")
    (tmp_path / "train.csv").write_text("\n".join(rows))
    figures = tcam_json("evaluate", f"clips:{tmp_path}", "--split=train", *quick_options())
    assert (figures["JF"], figures["vIoU@0.3"]) == (None, 100)
    assert figures["m_tIoU"] > 80

    (tmp_path / "train.csv").write_text("\n".join([*rows, "1.mp4,a late one,48,0,0,9,9"]))
    refusal = tcam("evaluate", f"clips:{tmp_path}", "--split=train", *quick_options(), status=2)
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

    command = ["evaluate", f"mevis:{tmp_path}", "--export", tmp_path / "out", *quick_options()]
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
