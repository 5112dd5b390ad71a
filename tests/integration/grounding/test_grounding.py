"""Sentences in a user's own words, and SAM 2's masks, on a drawn scene."""

import cv2
import numpy as np
import pytest

import tcam
from tcam.datasets.drawn import FPS, car, film, football
from tcam.stages.faults import RetryableError
from tcam.tracking.masks.regions import decode_mask, overlap
from tcam.video.writing import write_mp4

from support.commands import tcam as run_tcam
from support.served import encoder, with_siglip
from support.studio import YELLOW, Video, along, altered, shrunk

SPRITES = {
    "leftward": along(shrunk(car(), 0.8), (0, 400, 160), (2, 270, 160)),
    "rightward": along(shrunk(car(), 0.8), (0, 80, 235), (2, 210, 235)),
    "parked": along(shrunk(car(YELLOW), 0.8), (0, 90, 150)),
    "ball": along(football(), (0, 400, 50)),
}
MEANT = {
    "the car that is moving left": ["leftward"],
    "a red car driving to the right": ["rightward"],
    "something going left": ["leftward"],
    "the red car at the bottom": ["rightward"],
    "the two red cars": ["leftward", "rightward"],
    "the yellow car": ["parked"],
    "the parked car": ["parked"],
    "a football": ["ball"],
}
NOTHING = ["an elephant", "a woman walking", "the ball rolling left"]
WRONG_COLOURS = ["the green car", "the yellow car moving right"]


def truth(names, time_s, shape):
    alpha = np.max([SPRITES[name].layer(time_s, 0)[..., 3] for name in names], axis=0)
    return (cv2.resize(alpha, shape[::-1], interpolation=cv2.INTER_AREA) > 127).astype(np.uint8)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return Video.of(tmp_path_factory.mktemp("scene"), film(list(SPRITES.values()), 2))


def indexed(folder, sprites, duration_s):
    write_mp4(folder / "video.mp4", film(sprites, duration_s), FPS)
    run_tcam("index", folder / "video.mp4", folder / "index", "--preset=light", f"--set=encoder={encoder()}")
    return tcam.open_index(folder / "index")


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return indexed(tmp_path_factory.mktemp("indexed"), list(SPRITES.values()), 2)


def overlaps(match, names):
    for row in match.regions.itertuples():
        mask = decode_mask(row.mask, row.mask_height, row.mask_width)
        yield overlap(mask, truth(names, row.time_s, mask.shape))


@pytest.mark.needs("DETR")
@pytest.mark.parametrize("text", MEANT)
def test_a_sentence_finds_its_objects_on_every_frame(index, text):
    match = index.ground("video.mp4", text)
    assert match.regions.frame.tolist() == index.table("clips").frames[0].tolist()
    assert np.mean(list(overlaps(match, MEANT[text]))) > 0.6
    assert len(match.entity_ids) == len({"leftward", "rightward"}.intersection(MEANT[text]))
    assert set(match.entity_ids) <= set(index.table("entities").entity_id)


@pytest.mark.needs("DETR")
@pytest.mark.parametrize("text", [*NOTHING, *map(with_siglip, WRONG_COLOURS)])
def test_a_sentence_that_matches_nothing_gets_nothing(index, text):
    assert index.ground("video.mp4", text) is None


@pytest.mark.needs("DETR")
def test_a_still_thing_is_found_although_a_look_alike_hides_it_for_a_while(tmp_path):
    passing = along(shrunk(car(YELLOW), 1.3), (0, -157.5, 150), (3, 172.5, 150))
    match = indexed(tmp_path, [SPRITES["parked"], passing], 3).ground("video.mp4", "the parked car")
    assert max(overlaps(match, ["parked"])) > 0.6


@pytest.mark.needs("SAM 2")
def test_sam2_outlines_movers_on_and_between_its_keyframes(video):
    regions = video.tables(masks="sam2", mask_keyframe_s=0.7)["regions"]
    assert set(regions.mask_source) == {"sam2"}
    assert regions.frame.nunique() == len(video.clips[0].frames)
    for row in regions.itertuples():
        mask = decode_mask(row.mask, row.mask_height, row.mask_width)
        assert max(overlap(mask, truth([name], row.frame / FPS, mask.shape)) for name in SPRITES) > 0.85


@pytest.mark.needs("SAM 2")
def test_sam2_refuses_a_source_that_is_another_video_now(tmp_path):
    video = Video.of(tmp_path, film([SPRITES["leftward"]], 1))
    write_mp4(tmp_path / "video.mp4", altered(film([], 1), lambda t, image: 255 - image), FPS)
    with pytest.raises(RetryableError, match="changed"):
        video.tables(masks="sam2")
