"""The index of release 1 with a real encoder."""

import shutil

import pandas as pd
import pytest

from tcam.api import open_index
from tcam.datasets.drawn import FPS, film
from tcam.index.reader import Index
from tcam.index.schemas import SCHEMAS
from tcam.models.motion.header import ModelFile
from tcam.video.writing import write_mp4

from support.commands import tcam_json
from support.labelled import two_cars
from support.staged import rows
from support.stored import BANK, STORED, copy_of_index, sql

pytestmark = pytest.mark.needs("SigLIP")


def test_the_stored_index_takes_a_new_bank_with_no_source(tmp_path):
    (tmp_path / "bank.yaml").write_text(BANK)
    copy = shutil.copytree(STORED / "index", tmp_path / "index")
    assert tcam_json("annotate", copy, "--bank", tmp_path / "bank.yaml")["annotated"] == 3
    cars = open_index(copy).table("findings", where="source = 'gate' AND relation IS NULL")
    assert set(cars.subject + " " + cars.motion) == {"automobile heading left", "automobile heading right"}


def test_the_stored_index_takes_a_new_video_and_keeps_its_rows(tmp_path):
    copy, before = shutil.copytree(STORED / "index", tmp_path / "index"), Index(str(STORED / "index"))
    write_mp4(tmp_path / "new.mp4", film(two_cars(0), 2), FPS)
    summary = tcam_json("index", tmp_path / "new.mp4", copy)
    assert (summary["extracted"], summary["annotated"]) == (1, 1)
    new_id = (after := Index(str(copy))).find_video("new.mp4")["video_id"]
    for table in SCHEMAS:
        assert [row for row in rows(after, table) if row["video_id"] != new_id] == rows(before, table)
        assert set(sql(f"FROM '{copy}/{table}/**/*.parquet'").video_id) == set(pd.read_parquet(copy / table).video_id)
    assert after.settings() == before.settings()
    labelling = after.manifest()["labelling"]
    assert labelling.items() >= before.manifest()["labelling"].items()
    assert after.read_copy(labelling["actions"]) == ModelFile.starter_actions().data
    assert tcam_json("annotate", copy)["annotated"] == 0
    assert tcam_json("status", copy)["older_method"] == 3
    assert tcam_json("check", copy)["damage"] == []


def test_forced_annotation_says_what_release_1_said(tmp_path):
    copy = shutil.copytree(STORED / "index", tmp_path / "index")
    assert [tcam_json("annotate", copy, *options)["annotated"] for options in ([], ["--force"])] == [0, 3]
    before, after = (
        pd.read_parquet(root / "expressions").set_index("expression_id") for root in (STORED / "index", copy)
    )
    before["text"] = before.text.str.replace("meeting", "passing")  # as the changelog says of 0.2.0
    columns = ["text", "start_s", "end_s"]  # a later method scores otherwise, and may differ by two frames
    pd.testing.assert_frame_equal(before[columns].sort_index(), after[columns].sort_index(), atol=0.2)


@pytest.mark.needs("DETR")
def test_the_stored_index_gains_detections_on_request(tmp_path):
    index = copy_of_index(tmp_path)
    shutil.rmtree(tmp_path / "archive/yard")
    options = tmp_path / "archive", index.root
    tcam_json("index", *options)
    assert rows(index, "detections") == []
    assert tcam_json("index", *options, "--set=detector=transformers", "--set=detector_s=1")["extracted"] == 1
    cars = sql(
        f"FROM '{tmp_path}/day=1/*/entities/*.parquet' JOIN '{tmp_path}/day=1/*/boxes/*.parquet' USING (entity_id)"
    )
    assert (len(rows(index, "detections")) > 0, cars.query("label == 'car'").entity_id.nunique()) == (True, 2)
