"""What annotation says of drawn scenes whose truth is known."""

import av
import cv2
import numpy as np
import pandas as pd
import pytest

from tcam.datasets.drawn import Sprite, car, film, football
from tcam.stages.annotate import chunks_of
from tcam.stages.standalone import annotate_video, annotator_for
from tcam.video.types import Frame

from support.studio import BLUE, RED, YELLOW, Video, along, altered, at_night, shrunk, through_camera, wall

pytestmark = pytest.mark.needs("DETR")

PARKED = [along(car(), (0, 200, 200)), along(football(), (0, 330, 120))]


def shaking(time_s):
    return *np.random.default_rng(round(1000 * time_s)).normal(0, 3, 2), 1


def noisy(time_s, image):
    return image + np.random.default_rng(round(1000 * time_s)).normal(0, 14, image.shape)


def clouding(time_s, image):
    return image * (0.7 + 0.3 * np.sin(3 * time_s + np.linspace(0, 2, image.shape[1])))[:, None]


def flashing(time_s, image):
    return image + 220 * (1 <= time_s < 1.1)


@pytest.mark.parametrize(
    ("treat", "how", "camera"),
    [
        (through_camera, lambda t: (40 - 35 * t, 0, 1), "pans left"),
        (through_camera, lambda t: (0, 25 * t - 25, 1), "tilts down"),
        (through_camera, lambda t: (0, 0, 1.2**t), "zooms in"),
        (through_camera, shaking, "shakes"),
        (altered, noisy, "still"),
        (altered, clouding, "still"),
        (altered, flashing, "still"),
    ],
    ids=["pan", "tilt", "zoom", "shake", "noise", "light", "flash"],
)
def test_a_still_scene_has_no_mover_and_no_cut_and_the_camera_is_described(tmp_path, treat, how, camera):
    video = Video.of(tmp_path, treat(film(PARKED, 2), how))
    assert video.camera == [camera]
    assert video.expressions().text.tolist() == []


def test_a_large_car_on_bare_asphalt_is_not_taken_for_the_camera(tmp_path):
    ground = np.full((270, 480, 4), (90, 90, 90, 255), np.uint8)
    ground[20:250:55, 10:470:110, :3] = ground[21:250:55, 10:470:110, :3] = ground[20:250:55, 11:470:110, :3] = 230
    sprites = [along(ground, (0, 240, 135)), along(shrunk(car(), 1.8), (0, -50, 140), (3, 530, 140))]
    video = Video.of(tmp_path, at_night(film(sprites, 3)))
    assert video.camera == ["still"]
    assert video.expressions().direction.dropna().tolist()[0] == "right"


@pytest.mark.parametrize(("stop_s", "start_s"), [(1.5, 3.0), (3.0, 9.0)], ids=["in one clip", "over a whole clip"])
def test_left_then_still_then_right_has_its_times(tmp_path, stop_s, start_s):
    end_s = start_s + 2
    sprite = along(car(), (0, 380, 200), (stop_s, 150, 200), (start_s, 150, 200), (end_s, 380, 200))
    found = Video.of(tmp_path, film([sprite], end_s)).expressions()
    assert found.entity_id.nunique() == 1
    spans = [
        (rows.start_s.min(), rows.end_s.max())
        for rows in map(found.query, ("direction == 'left'", "not moving", "direction == 'right'"))
    ]
    np.testing.assert_allclose(spans, [(0, stop_s), (stop_s, start_s), (start_s, end_s)], atol=0.5)
    assert found.query("not moving").text.tolist() == ["car waiting" if start_s - stop_s > 5 else "car standing still"]
    assert found.query(f"moving and start_s < {start_s - 0.5} and end_s > {stop_s + 0.5}").empty


def test_an_object_that_comes_to_rest_stays_its_entity_to_the_end(tmp_path):
    found = Video.of(tmp_path, film([along(car(), (0, 380, 200), (2.5, 150, 200))], 6.5)).expressions()
    assert (found.entity_id.nunique(), found.query("not moving").end_s.max()) == (1, pytest.approx(6.5))


def test_a_car_that_leaves_at_speed_just_after_a_clip_has_begun_is_one_row_and_never_at_rest(tmp_path):
    found = Video.of(tmp_path, film([along(car(), (0, -500, 200), (8, 1300, 200))], 8)).expressions()
    assert found.direction.tolist() == ["right"]
    assert found.start_s.min() < 4 < found.end_s.max()


def test_a_turn_back_gives_consecutive_expressions(tmp_path):
    found = Video.of(tmp_path, film([along(car(), (0, 100, 200), (2.2, 380, 200), (4, 150, 200))], 4)).expressions()
    legs = found.query("direction in ('left', 'right')")
    assert legs.direction.tolist() == ["right", "left"]
    np.testing.assert_allclose(legs[["start_s", "end_s"]], [(0, 2.2), (2.2, 4)], atol=0.3)


def ways(found):
    """The set of sideways directions of each mover, in the order of their appearance."""
    sideways = found.query("direction in ('left', 'right')")
    return [sorted(set(rows.direction)) for _, rows in sideways.groupby("entity_id", sort=False)]


def test_look_alikes_that_cross_stay_two_and_pass(tmp_path):
    sprites = [along(car(), (0, 60, 190), (4, 420, 190)), along(car(), (0, 420, 210), (4, 60, 210))]
    found = Video.of(tmp_path, film(sprites, 4)).expressions()
    assert sorted(ways(found)) == [["left"], ["right"]]
    passing = found.dropna(subset="relation").iloc[0]
    assert (passing.text, passing.start_s < 2 < passing.end_s) == ("car passing another car", True)
    assert {passing.entity_id, *passing.other_entity_ids} == set(found.entity_id)


@pytest.mark.parametrize(
    ("red", "blue", "texts"),
    [
        ([(0, 50, 230), (3, 440, 230)], [(0, 170, 165), (3, 320, 165)], {"red car overtaking a blue car"}),
        ([(0, 50, 200), (3, 260, 200)], [(0, 220, 200), (3, 430, 200)], {"red car following a blue car"}),
        (
            [(0, 80, 235), (3, 380, 235)],
            [(0, 90, 150), (3, 390, 150)],
            {"red car moving together with a blue car", "blue car moving together with a red car"},
        ),
    ],
    ids=["overtaking", "following", "together"],
)
def test_two_cars_are_told_apart_by_colour_and_related(tmp_path, red, blue, texts):
    sprites = [along(shrunk(car(colour), 0.65), *stops) for colour, stops in ((RED, red), (BLUE, blue))]
    # DETR is unsure what such small drawings are, and relations are said only of sure objects.
    found = Video.of(tmp_path, film(sprites, 3), detector="none").expressions()
    [relation] = found.dropna(subset="relation").text
    assert relation in texts
    assert {"red car driving right", "blue car driving right"} <= {
        text.replace("slowly to the ", "") for text in found.text
    }
    assert set(found.subject) == {"car"}


@pytest.mark.parametrize(("colour", "movers"), [(RED, 1), (BLUE, 2)], ids=["the same", "another"])
class TestIdentity:
    def test_behind_a_wall(self, tmp_path, colour, movers):
        first = along(shrunk(car(), 0.6), (0, 20, 200), (2.5, 240, 200))
        second = along(shrunk(car(colour), 0.6), (2.5, 240, 200), (5, 460, 200))
        found = Video.of(tmp_path, film([first, second, along(wall(180, 200), (0, 240, 170))], 5)).expressions()
        assert ways(found) == [["right"]] * movers
        assert (found.start_s.min(), found.end_s.max()) == pytest.approx((0, 5), abs=0.3)

    def test_what_comes_back_into_the_picture_the_other_way_is_new(self, tmp_path, colour, movers):
        sprites = [along(car(), (0, 250, 200), (2, 560, 200)), along(car(colour), (4, 560, 200), (6, 250, 200))]
        found = ways(Video.of(tmp_path, film(sprites, 6)).expressions())
        assert found == [["right"], ["left"]]

    def test_no_object_goes_on_over_a_cut(self, tmp_path, colour, movers):
        second = [
            along(wall(480, 270), (0, 240, 135)),
            along(shrunk(car(colour), 1.3)[:, ::-1], (0, 380, 100), (2, 150, 100)),
        ]
        video = Video.of(tmp_path, film([along(car(), (0, 100, 200), (2, 300, 200))], 2), film(second, 2))
        found = video.expressions()
        assert [clip.shot for clip in video.clips] == [0, 1]
        assert (found.entity_id.nunique(), set(found.direction.dropna())) == (2, {"left", "right"})
        assert found.query("start_s < 2 and end_s > 2.01").empty


def test_an_object_that_passes_a_post_between_two_chunks_keeps_its_id_and_has_a_box_on_every_frame(tmp_path):
    sprites = [along(shrunk(car(), 0.6), (0, 50, 200), (8, 430, 200)), along(wall(20, 200), (0, 240, 170))]
    video = Video.of(tmp_path, film(sprites, 8))
    config = video.config(segment_s=4)
    assert len(chunks_of(video.staged, config).tracking_jobs()) == 2
    done = annotate_video(video.staged, annotator_for(config))
    boxes = pd.read_parquet(done.file_of("boxes", done.row))
    assert boxes.frame.tolist() == [frame for clip in video.clips for frame in clip.frames]
    assert boxes.entity_id.nunique() == 1
    np.testing.assert_allclose((boxes.x0 + boxes.x1) / 2, 50 + 47.5 * boxes.time_s, atol=40)


def test_the_next_car_of_a_kind_is_not_the_last_one_again(tmp_path):
    sprites = [along(car(), (0, 250, 200), (2, 560, 200)), along(car(), (3, -80, 200), (5, 250, 200))]
    assert ways(Video.of(tmp_path, film(sprites, 5)).expressions()) == [["right"], ["right"]]


@pytest.mark.needs("SigLIP")
def test_a_small_mover_is_found_in_grey_noisy_footage(tmp_path):
    sprite = along(shrunk(car(YELLOW), 0.22), (0, 300, 170), (4, 160, 170))
    tables = Video.of(tmp_path, at_night(film([sprite], 4))).tables()
    [entity] = tables["entities"].itertuples()
    assert (entity.first_x, entity.last_x, entity.last_y) == pytest.approx((300, 160, 170), abs=15)
    assert pd.isna(entity.colour)


def test_a_logo_over_a_pan_is_no_mover_but_a_followed_car_is(tmp_path):
    followed = Sprite(car(), lambda t: (240 + 90 * t, 190))
    logo = Sprite(shrunk(football(), 0.7), lambda t: (440 + 90 * t, 35))
    entities = Video.of(tmp_path, film([followed, logo], 2, pan_px_s=90)).tables()["entities"]
    assert entities.first_x.tolist() == pytest.approx([240], abs=15)


@pytest.mark.parametrize(
    ("name", "rows"), [("blackswan", np.s_[:110]), ("kite-surf", np.s_[300:])], ids=["leaves", "waves"]
)
def test_swaying_scenery_is_no_mover(tmp_path, real_data, name, rows):
    """One real frame, of which a part is made to ripple."""
    with av.open(real_data / f"davis/videos/{name}.mp4") as container:
        image = next(container.decode(video=0)).to_ndarray(format="rgb24")
    y, x = np.indices(image.shape[:2], np.float32)
    reach = np.zeros_like(x)
    reach[rows] = 5
    phase = cv2.resize(np.random.default_rng(0).uniform(0, 6, (8, 14)).astype(np.float32), x.shape[::-1])
    places = ((x + reach * np.sin(phase + n / 4), y + reach / 2 * np.cos(phase + n / 3)) for n in range(48))
    frames = [Frame(0, cv2.remap(image, *each, cv2.INTER_LINEAR)) for each in places]
    assert Video.of(tmp_path, frames).expressions().text.tolist() == []


def test_a_car_between_two_long_stills_is_found_at_its_time(tmp_path):
    video = Video.of(tmp_path, film([along(car(), (6, -80, 210), (9, 560, 210))], 16))
    assert [len(clip.keyframes) for clip in video.clips] == [1, 1, 1, 1]
    [found] = video.expressions().query("score > 0.3").itertuples()
    assert (found.subject, found.direction) == ("car", "right")
    assert (found.start_s, found.end_s) == pytest.approx((6.1, 8.9), abs=0.5)
    assert set(video.camera) == {"still"}


def test_a_still_scene_gets_a_new_keyframe_only_when_something_has_turned_up(tmp_path):
    video = Video.of(tmp_path, film([Sprite(car(), lambda t: (240 if t >= 8 else -200, 210))], 16))
    assert [(clip.field.times_s[0], len(clip.keyframes)) for clip in video.clips] == [(0, 1), (8, 1)]
    assert all(len(clip.preview.images) == len(clip.frames) == 96 for clip in video.clips)
    assert video.expressions().empty
