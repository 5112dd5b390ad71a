import numpy as np
import pytest

from tcam.models.points.bodies import CHANNELS, GRID, mirror_tracks, track_body
from tcam.simulation.people.filming import film_person
from tcam.simulation.people.movements import MOVEMENTS, standing
from tcam.simulation.people.skeleton import HEAD, joints_of
from tcam.text.bank import BODY_MOTIONS

from support.patches import going, pictures


def test_every_body_motion_is_filmed_and_labelled_and_a_seed_repeats_it():
    assert tuple(MOVEMENTS) == BODY_MOTIONS
    for number, movement in enumerate(MOVEMENTS):
        assert any(number in film_person(np.random.default_rng(seed), movement).motions for seed in range(3))
    first, second = (film_person(np.random.default_rng(5)).tracks().values for _ in range(2))
    assert (first == second).all()
    assert first.shape[1:] == (GRID, GRID, CHANNELS)


@pytest.mark.parametrize(
    ("movement", "least", "most"), [("sit", -0.6, -0.12), ("stand up", 0.12, 0.6), ("fall", -1, -0.25)]
)
@pytest.mark.parametrize("seed", range(4))
def test_the_head_ends_up_where_the_movement_says(movement, least, most, seed):
    rng = np.random.default_rng(seed)
    pose = standing(np.linspace(-2, 2, 40), rng)
    move, _ = MOVEMENTS[movement]
    move(pose, rng)
    heights = joints_of(pose, rng)[:, HEAD, 2]
    assert least < heights[-1] - heights[0] < most


def tracks_of(way, flip=1):
    times_s = np.arange(8) / 12
    greys = np.array(list(pictures([way], times_s)))[..., ::flip, 1].clip(0, 255).astype(np.uint8)
    path = np.array([way(time_s) for time_s in times_s])
    path = path if flip > 0 else (greys.shape[2], 0, greys.shape[2], 0) + path[:, [2, 1, 0, 3]] * (-1, 1, -1, 1)
    return track_body(greys, path, np.tile(np.eye(3), (7, 1, 1)), times_s)


def test_a_window_that_follows_a_body_still_gives_its_velocity_in_the_scene():
    tracks = tracks_of(going(100, 60, 36, size=(30, 64)))
    assert np.median(tracks.unrest) == pytest.approx(36 / (1.25 * 64), rel=0.15)
    assert np.median(tracks.values[:, 8:12, 9:11, 0]) > 50
    assert abs(np.median(tracks.values[:, :, :3, 0])) < 8


def test_mirrored_tracks_are_the_tracks_of_the_mirror_image():
    way = going(100, 60, 36, 12, size=(30, 64))
    assert np.abs(mirror_tracks(tracks_of(way).values).astype(int) - tracks_of(way, -1).values).mean() < 4


@pytest.mark.parametrize(("movement", "sign"), [("walk", -1), ("run", 1)])
def test_with_the_legs_apart_a_walker_is_low_and_a_runner_high(movement, sign):
    correlations = []
    for rng in map(np.random.default_rng, range(9)):
        pose = standing(np.linspace(-1, 1, 60), rng)
        move, _ = MOVEMENTS[movement]
        move(pose, rng)
        apart = np.abs(pose["left_hip"] - pose["right_hip"])
        correlations.append(np.corrcoef(apart, joints_of(pose, rng)[:, HEAD, 2])[0, 1])
    assert sign * np.median(correlations) > 0.25
