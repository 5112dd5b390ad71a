"""An index with no action model gains the starter's, and keeps its rows."""

from dataclasses import replace

import pytest

from tcam.index.reader import Index
from tcam.index.writer import writing
from tcam.models.motion.header import STARTER, ModelFile
from tcam.stages.annotation_config import AnnotationConfig, choose_annotation
from tcam.text.sentence_bank import SentenceBank

from support.stored import RELEASE_2, copy_of_index


@pytest.fixture
def index(tmp_path):
    return copy_of_index(tmp_path, with_sources=False)


def run_with(index, model=None, bank=None):
    """Returns what labels the index after a run with this model and bank."""
    config = choose_annotation(index, index.settings(), model, bank, None)
    with writing(index) as writer:
        config.adopt(writer)
    return AnnotationConfig.of(index)


def test_rows_that_were_made_without_an_action_model_stay_through_later_runs(index):
    stored_ids = {video["annotation_id"] for video in index.videos() if video["status"] == "ok"}
    stored_ids.add(replace(AnnotationConfig.of(index), method_version=2).annotation_id)  # of a video that came later
    first = run_with(index)
    second = run_with(index)
    assert first == second
    assert index.read_copy(second.files.actions) == ModelFile.starter_actions().data
    assert second.annotation_id not in stored_ids
    assert stored_ids <= second.older_ids


def test_naming_the_starter_relabels_them(index):
    stored_ids = {video["annotation_id"] for video in index.videos() if video["status"] == "ok"}
    run_with(index)
    config = run_with(index, ModelFile.at(STARTER))
    assert stored_ids.isdisjoint({config.annotation_id, *config.older_ids})


def test_an_index_that_says_no_actions_gains_no_model_for_them(index):
    assert run_with(index, bank=SentenceBank(["a car moving left"])).files.actions is None


def test_an_index_of_release_2_keeps_its_labelling_and_its_rows():
    index = Index(str(RELEASE_2 / "index"))
    config = choose_annotation(index, index.settings(), None, None, None)
    stored_ids = {video["annotation_id"] for video in index.videos() if video["status"] == "ok"}
    assert config.files == AnnotationConfig.of(index).files
    assert stored_ids <= {config.annotation_id, *config.older_ids}
