"""Movements, named directions, classes, parked cars and speeds of made-up objects."""

import math
from itertools import pairwise, permutations
from random import Random

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tcam.errors import UsageError
from tcam.query.counts import counting
from tcam.query.counts.areas import gather_areas, parse_areas
from tcam.query.counts.counting import count, counted
from tcam.query.counts.ground import Ground
from tcam.query.counts.peaks import peak_hours

from support.commands import tcam, tcam_json
from support.stored import rewrite
from support.traffic import add_file, path

JUNCTION = {"west": [0.2, 0.3, 0.2, 0.7], "east": [0.8, 0.3, 0.8, 0.7], "north": [0.3, 0.2, 0.7, 0.2]}
ARMS = {"west": (0.1, 0.5), "east": (0.9, 0.5), "north": (0.5, 0.1)}
BAY = {"bay": [0.6, 0.4, 1, 0.4, 1, 1, 0.6, 1]}
# A road that is 10 m wide and 40 m long, seen from above its near end.
GROUND = [[0.1, 0.9, 0, 0], [0.9, 0.9, 10, 0], [0.6, 0.3, 10, 40], [0.4, 0.3, 0, 40]]


def turn(origin, goal, at_s=0, label="car"):
    return path((at_s, *ARMS[origin]), (at_s + 4, 0.5, 0.5), (at_s + 8, *ARMS[goal]), label=label)


def counts_of(index, areas, every=None, where=None, events=False, movements=False):
    return count(index, parse_areas(areas), every, where, events, movements)


def test_movements_are_by_class_and_by_the_interval_in_which_they_start(tmp_path):
    paths = [turn("west", "east"), turn("west", "north", 16, "bus"), turn("west", "east", 27), turn("east", "east", 40)]
    for start_s in (0, 30):
        add_file(tmp_path, paths, start_s, 30)
    lines = [f"--line={name}={','.join(map(str, points))}" for name, points in JUNCTION.items()]
    rows = tcam_json("count", tmp_path, *lines, "--movements", "--every=20s")
    assert list(rows[0]) == ["camera", "from", "to", "interval", "label", "count", "footage_s", "view"]
    found = [(row["from"], row["to"], row["label"], row["interval"][17:19]) for row in rows if row["count"] == 1]
    assert found == [
        ("east", "east", "car", "40"),
        ("west", "north", "bus", "00"),
        ("west", "east", "car", "00"),
        ("west", "east", "car", "20"),
    ]
    assert (len(rows), sum(row["count"] for row in rows)) == (9, 4)


def test_a_movement_that_starts_in_the_chosen_time_may_end_after_it(tmp_path):
    for start_s in (0, 30):
        index = add_file(tmp_path, [turn("west", "east", 27), turn("east", "north", 40)], start_s, 30)
    rows = counts_of(index, {"lines": JUNCTION}, where="start_at < '2026-03-31 08:00:30'", events=True, movements=True)
    assert rows[["from", "to", "time_s", "duration_s"]].to_numpy().tolist() == [["west", "east", 28, 6]]


@settings(max_examples=5)
@given(st.integers(0, 2**32).map(Random))
def test_the_movements_between_two_areas_follow_from_the_events_at_those_two(tmp_path_factory, random):
    paths = [path(*((3 * stop, random.random(), random.random()) for stop in range(12))) for _ in range(4)]
    index = add_file(tmp_path_factory.mktemp("walks"), paths)
    areas = {"lines": JUNCTION, "zones": {"box": [0.35, 0.35, 0.65, 0.35, 0.65, 0.65, 0.35, 0.65]}}
    events = counts_of(index, areas, events=True)
    totals = counts_of(index, areas, movements=True).set_index(["from", "to"])["count"].to_dict()
    for pair in permutations([*JUNCTION, "box"], 2):
        routes = events[events.area.isin(pair)].groupby("object_id").area
        assert totals.get(pair, 0) == sum(list(pairwise(route)).count(pair) for _, route in routes)


def test_nothing_that_moves_between_areas_is_an_empty_table(tmp_path):
    add_file(tmp_path, [])
    assert tcam_json("count", tmp_path, "--line=a=0.2,0,0.2,1", "--line=b=0.8,0,0.8,1", "--movements") == []
    assert "there is only 'a'" in tcam("count", tmp_path, "--line=a=0.2,0,0.2,1", "--movements", status=2).stderr


@pytest.fixture(scope="module")
def downwards(tmp_path_factory):
    return add_file(tmp_path_factory.mktemp("down"), [path((0, 0.5, 0.1), (8, 0.5, 0.9))])


@pytest.mark.parametrize("angle_deg", [-70, -30, 0, 46, 70, 180, 240])
def test_a_line_keeps_the_names_of_its_directions_when_it_is_turned(downwards, angle_deg):
    along = 0.3 * np.array([math.cos(math.radians(angle_deg)), math.sin(math.radians(angle_deg))])
    points = [0.5 - along, 0.5 + along]
    by_picture = {"points": points, "directions": {"Down": "inbound", "up": "outbound"}}
    by_ends = {"points": points, "directions": ["inbound", "outbound"]}
    ways = counts_of(downwards, {"lines": {"a": by_picture, "b": by_ends}}).direction.tolist()
    assert ways == ["inbound", "inbound" if along[0] > 0 else "outbound"]


def test_labels_are_counted_as_the_clients_classes(tmp_path):
    paths = [turn("west", "east", label=label) for label in ("car", "van", "bus", "dog")]
    for source in ("gate", "yard"):
        index = add_file(tmp_path, paths, source=source)
    areas = {"lines": JUNCTION, "classes": {"light": ["Car", "van"]}, "yard": {"classes": {"heavy": ["bus", "van"]}}}
    rows = counts_of(index, areas, where="label != 'dog'", movements=True)
    assert rows[["camera", "label", "count"]].to_numpy().tolist() == [
        ["gate", "bus", 1],
        ["gate", "light", 2],
        ["yard", "heavy", 2],
        ["yard", "light", 1],
    ]


def with_scores(index, **columns):
    rewrite(index, "still_objects", lambda row: [row | {"score": 0.55} | columns])
    return index


def test_what_is_parked_occupies_a_zone_once_through_files_whose_times_are_rounded(tmp_path):
    for start_s, late_s in ((0, 0), (10, -0.6), (20, 0)):
        index = add_file(
            tmp_path, [path((2, 0.5, 0.5), (6, 0.9, 0.5))], start_s, 10, late_s=late_s, stills=[(0.8, 0.9), (0.1, 0.9)]
        )
    [row] = counts_of(with_scores(index), {"zones": BAY}).to_dict("records")
    assert (row["count"], row["max_stay_s"], row["max_occupancy"]) == (1, pytest.approx(3, abs=0.15), 2)
    assert row["mean_occupancy"] == pytest.approx(1.1, abs=0.03)
    assert len(counts_of(index, {"zones": BAY}, events=True)) == 1
    later = counts_of(index, {"zones": BAY}, where="start_at > '2026-03-31 08:00:25' AND category = 'vehicle'")
    assert later[["footage_s", "mean_occupancy", "max_occupancy"]].to_numpy().tolist() == [[5, 1, 1]]
    assert counts_of(index, {"zones": BAY}, where="label = 'person'").max_occupancy.tolist() == [0]


@pytest.mark.parametrize("leaves", [True, False])
def test_a_car_that_has_come_to_park_occupies_its_zone_once(tmp_path, leaves):
    paths = [path((0, 0.2, 0.5), (6, 0.8, 0.5), (24, 0.8, 0.5), (29, 0.3, 0.5))]
    add_file(tmp_path, paths, 0, 10)
    index = add_file(tmp_path, [], 10, 10, stills=[(0.8, 0.5)])
    if leaves:
        add_file(tmp_path, paths, 20, 10)
    rows = counts_of(with_scores(index), {"zones": BAY}, every="10s")[:2]
    assert (rows["count"].tolist(), rows.max_occupancy.tolist(), rows.mean_occupancy[1]) == ([1, 0], [1, 1], 1)


@pytest.mark.parametrize("still", [{"label": "parking meter"}, {"label": "suitcase"}, {"score": 0.15}, {"end_s": 1}])
def test_furniture_doubts_and_glimpses_are_not_parked(tmp_path, still):
    index = with_scores(add_file(tmp_path, [], stills=[(0.8, 0.9)]), **still)
    assert counts_of(index, {"zones": BAY}).max_occupancy.tolist() == [0]


def on_the_road(x_m, y_m):
    """The camera of `GROUND`, worked out by hand: the far end is four times as far away as the near one."""
    depth = 1 + 3 * y_m / 40
    return 0.5 + 0.08 * (x_m - 5) / depth, 0.1 + 0.8 / depth


def drive(speed_km_h, at_s=0, x_m=5):
    times_s = np.arange(0, 40 / (speed_km_h / 3.6), 0.1)
    return path(*((at_s + time_s, *on_the_road(x_m, 40 - speed_km_h / 3.6 * time_s)) for time_s in times_s))


def test_crossings_have_speeds_and_totals_their_mean_and_85th_percentile(tmp_path, monkeypatch):
    speeds = [20, 30, 40, 50, 90]
    for start_s in (0, 24):  # the third car crosses within a second of the break
        index = add_file(tmp_path, [drive(speed, 11 * number) for number, speed in enumerate(speeds)], start_s, 24)
    add_file(tmp_path, [drive(30)], source="yard")
    areas = {"lines": {"stop": [0, 0.45, 1, 0.45]}, "gate": {"ground": GROUND}}
    assert counts_of(index, areas, events=True).speed_km_h.tolist() == pytest.approx(
        [*speeds, math.nan], 0.01, nan_ok=True
    )
    monkeypatch.setattr(counting, "ROWS_AT_ONCE", 2)
    gate, yard = counts_of(index, areas)[["mean_speed_km_h", "p85_speed_km_h"]].to_numpy().tolist()
    assert (gate, np.isnan(yard).all()) == (pytest.approx([46, 66], 0.01), True)


def test_a_line_outside_the_ground_points_is_counted_without_speeds_and_with_a_warning(tmp_path, warnings):
    index = add_file(tmp_path, [path((0, 0.5, 0.2), (8, 0.5, 0.9)), path((0, 0.05, 0.2), (8, 0.05, 0.5))])
    lines = {"far": [0.3, 0.28, 0.7, 0.28], "wide": [0, 0.4, 1, 0.4]}
    events = counts_of(index, {"gate": {"lines": lines, "ground": GROUND}}, events=True)
    assert list(zip(events.area, events.speed_km_h.notna(), strict=True)) == [
        ("far", False),
        ("wide", True),
        ("wide", False),
    ]
    assert "'far' lies outside the area that the ground points of 'gate' cover" in warnings.getvalue()
    assert "'wide', 1 of 2 crossings have no speed" in warnings.getvalue()


def test_a_camera_that_moves_gives_no_speeds(tmp_path):
    index = add_file(tmp_path, [drive(30)], camera_moves=True, scene=b"")
    events = counts_of(index, {"lines": {"stop": [0, 0.45, 1, 0.45]}, "ground": GROUND}, events=True)
    assert events.speed_km_h.isna().tolist() == [True]


@given(st.integers(0, 2**32), st.integers(0, 4))
def test_distances_do_not_depend_on_the_order_the_axes_or_the_origin_of_the_points(seed, n_more):
    rng = np.random.default_rng(seed)
    places_m = np.vstack([np.array(GROUND)[:, 2:], rng.uniform((1, 4), (9, 36), (n_more, 2))])
    angle = rng.uniform(0, 2 * np.pi)
    axes = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]) * [1, rng.choice([-1, 1])]
    points = np.column_stack([*on_the_road(*places_m.T), places_m @ axes + rng.uniform(0, 5e6, 2)])
    start, end = Ground.of(rng.permutation(points)).metres(np.array([on_the_road(2, 5), on_the_road(8, 13)]))
    assert np.linalg.norm(end - start) == pytest.approx(10, abs=0.01)


def with_point(number, point):
    return [point if place == number else other for place, other in enumerate(GROUND)]


MORE = [[*on_the_road(*place), *place] for place in ((5, 10), (2, 25), (8, 20))]


@pytest.mark.parametrize(
    ("sections", "cause"),
    [
        ({"ground": GROUND[:3]}, "needs from 4 to 50 points, and has 3"),
        ({"ground": []}, "and has 0"),
        ({"ground": "0.1 0.9 0 0"}, "needs a list of points"),
        ({"ground": with_point(1, [0.9, 0.9, 10])}, "3 numbers in point 2"),
        ({"ground": with_point(1, [0.9, 0.9, "10 m", 0])}, "'m', which is no number"),
        ({"ground": with_point(1, [700, 520, 10, 0])}, "and not pixels"),
        ({"ground": with_point(1, [0.1, 0.9, 10, 0])}, "points 1 and 2 at one place in the picture"),
        ({"ground": with_point(1, [0.9, 0.9, 0, 20])}, "points 1, 2, 4 on one line on the ground"),
        ({"ground": with_point(1, [0.25, 0.6, 10, 0])}, "points 1, 2, 4 on one line in the picture"),
        ({"ground": [*GROUND[:2], [0.6, 0.3, 0, 40], [0.4, 0.3, 10, 40]]}, "Two may be swapped"),
        ({"ground": [[x, y, 52 + x_m / 1e5, 13 + y_m / 1e5] for x, y, x_m, y_m in GROUND]}, "not degrees"),
        ({"ground": [[x, y, 1000 * x_m, 1000 * y_m] for x, y, x_m, y_m in GROUND]}, "or another unit"),
        ({"ground": [*GROUND, *MORE[:2], [*MORE[2][:3], 30]]}, "Point 7 is 10.0 m from where the others put it"),
        ({"ground": [*GROUND, [*MORE[2][:3], 35]]}, "add a sixth"),
        ({"classes": {"car": "light"}}, "list of labels in brackets for 'car'"),
        ({"classes": ["car"]}, "labels of each class"),
        ({"classes": {"light": ["van"], "heavy": ["Van"]}}, "'van' in both 'heavy' and 'light'"),
        ({"lines": {"a": {"points": [0, 0.5, 1, 0.5], "directions": {"left": "in"}}}}, "which is along it"),
        ({"lines": {"a": {"points": [0, 0.5, 1, 0.5], "directions": {"inbound": "down"}}}}, "no direction 'inbound'"),
        ({"lines": {"a": {"points": [0, 0, 1, 1], "directions": {"left": "a", "down": "b"}}}}, "two names for one"),
        ({"lines": {"a": {"points": [0, 0, 1, 1], "directions": ["in", "in"]}}}, "both of its directions 'in'"),
        ({"lines": {"a": {"points": [0, 0, 1, 1], "directions": {"left": ""}}}}, "with no name"),
        ({"lines": {"a": {"points": [0, 0, 1, 1], "direction": ["in", "out"]}}}, "`points` and `directions`"),
        ({"zones": {"a": {"points": BAY["bay"], "directions": ["in", "out"]}}}, "or else `points`"),
        ({"grund": GROUND}, "`ground` and `classes`"),
    ],
)
def test_a_bad_areas_file_names_its_cause(tmp_path, sections, cause):
    (tmp_path / "areas.yaml").write_text(yaml.safe_dump({"gate": sections}))
    with pytest.raises(UsageError, match="'gate'") as error:
        gather_areas({}, {}, [str(tmp_path / "areas.yaml")])
    assert cause in str(error.value)


def test_a_camera_may_have_the_name_of_a_section():
    [line] = parse_areas({"ground": {"lines": {"door": [0.5, 0, 0.5, 1]}, "ground": GROUND}})
    assert (line.camera, line.setup_of("ground").ground.points.tolist()) == ("ground", GROUND)


def test_the_peak_hour_starts_on_any_quarter_and_says_how_much_of_it_was_filmed(tmp_path):
    paths = [turn("west", "east", 60 * minute) for minute in (5, 31, 32, 50, 65, 80, 100)]
    add_file(tmp_path, paths, duration_s=7200)
    index = add_file(tmp_path, paths, duration_s=600, source="yard")
    with counted(index, parse_areas({"lines": {"west": JUNCTION["west"]}}), None, None) as counts:
        gate, yard = peak_hours(counts).query("direction == 'right'").itertuples()
    assert (f"{gate.start:%R}-{gate.end:%R}", gate.count, gate.peak_hour_factor) == ("08:30-09:30", 5, 0.62)
    assert (yard.count, yard.footage_s, math.isnan(yard.peak_hour_factor)) == (1, 600, True)
