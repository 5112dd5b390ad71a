"""A COCO export with its pictures, as supervision and Hugging Face's `datasets` load it."""

import numpy as np
import pytest

from tcam.datasets.drawn import film

from formats.archive import FILMS, RIGHTWARD
from support.commands import tcam
from support.stored import copy_of_index


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    index = copy_of_index(folder := tmp_path_factory.mktemp("coco"))
    for where in ("source = 'yard'", "direction = 'right'"):  # the second replaces the first
        options = "--format=coco", "--pictures", "--every=1s", "--overwrite"
        tcam("export", index.root, folder / "out", *options, "--where", where)
    return folder / "out"


def test_supervision_finds_each_mask_on_the_car_in_the_right_frame(out):
    import supervision

    loaded = supervision.DetectionDataset.from_coco(str(out / "images"), str(out / "coco.json"), force_masks=True)
    frames = [frame.image for frame in film(*FILMS["gate/cars.mp4"])]
    assert (loaded.classes, len(loaded), len(list(out.glob("images/*.jpg")))) == (["car"], 3, 3)
    for second, (_, image, detections) in enumerate(loaded):
        assert np.argmin([np.abs(image[..., ::-1].astype(int) - frame).mean() for frame in frames]) == 24 * second
        assert np.argwhere(detections.mask[0]).mean(axis=0)[::-1] == pytest.approx(RIGHTWARD.centre_px(second), abs=15)


def test_datasets_loads_the_pictures_with_their_boxes_and_the_csv(out, tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)  # or it counts each load on the hub
    options = {"split": "train", "cache_dir": str(tmp_path)}
    row = datasets.load_dataset("imagefolder", data_dir=str(out / "images"), **options)[1]
    [(x, y, width, height)] = row["objects"]["bbox"]
    assert (row["image"].size, row["objects"]["category_name"]) == ((480, 270), ["car"])
    assert (x + width / 2, y + height / 2) == pytest.approx(RIGHTWARD.centre_px(row["time_s"]), abs=15)
    tcam("export", copy_of_index(tmp_path).root, tmp_path / "a.csv", "--format=csv")
    assert set(datasets.load_dataset("csv", data_files=str(tmp_path / "a.csv"), **options)["source"]) == {
        "gate",
        "yard",
    }


def test_a_folder_with_a_users_own_pictures_is_refused(tmp_path):
    (tmp_path / "out/images").mkdir(parents=True)
    (tmp_path / "out/images/mine.jpg").write_text("mine")
    said = tcam("export", copy_of_index(tmp_path).root, tmp_path / "out", "--format=coco", "--pictures", status=2)
    assert "not TCAM's" in said.stderr
