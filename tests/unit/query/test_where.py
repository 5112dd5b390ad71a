"""What a condition chooses, in a count, a table and a search, and what it cannot reach."""

import unicodedata
from pathlib import Path

import pytest

from tcam import TcamError, open_index

from support.commands import tcam
from support.stored import RELEASE_2
from support.traffic import add_file, path

MIDDLE = {"middle": [0.5, 0, 0.5, 1]}


def crossing(at_s, label="car"):
    return path((at_s - 4, 0.1, 0.5), (at_s + 4, 0.9, 0.5), label=label)


@pytest.fixture(scope="module")
def street(tmp_path_factory):
    """From 10:00 in Berlin: the gate has a person, a car and a person in three minutes, and the yard one person."""
    folder = tmp_path_factory.mktemp("street")
    paths = [crossing(30, "person"), crossing(90), crossing(150, "person")]
    for start_s in (0, 60, 120):
        add_file(folder, paths, start_s, zone="Europe/Berlin")
    add_file(folder, paths, source="yard", zone="Europe/Berlin")
    return folder


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("label = 'car'", "gate 0: 0 in 60, gate 1: 1 in 60, gate 2: 0 in 60, yard 0: 0 in 60"),
        ("label = 'dog' AND camera = 'yard'", "yard 0: 0 in 60"),
        ("NOT (label = 'car' OR camera = 'gate')", "yard 0: 1 in 60"),
        ("label = 'car' OR camera = 'yard'", "gate 0: 0 in 60, gate 1: 1 in 60, gate 2: 0 in 60, yard 0: 1 in 60"),
        ("label IS NOT NULL AND recorded_at >= '2026-03-31 10:02'", "gate 2: 1 in 60"),
        ("start_at >= '2026-03-31 10:01:28' AND label = 'car'", "gate 1: 1 in 32, gate 2: 0 in 60"),
        ("start_at BETWEEN '2026-03-31 10:01:10' AND '2026-03-31 10:01:28'", "gate 1: 0 in 18"),
        ("end_at < '2026-03-31 08:00:40+00' AND findings.source = 'gate' -- in UTC", "gate 0: 1 in 40"),
        ("minute(start_at) = 2 AND hour(start_at) = 10", "gate 2: 1 in 60"),
        ("end_at - start_at > INTERVAL 9 SECOND AND camera = 'yard'", "yard 0: 0 in 60"),
        ("video_id IN (SELECT video_id FROM entities WHERE label = 'car')", "gate 1: 1 in 60"),
    ],
)
def test_a_condition_on_objects_keeps_all_footage_and_one_on_videos_or_times_chooses_it(street, where, rows):
    table = open_index(street).count(lines=MIDDLE, every="1m", where=where)
    shown = [f"{row.camera} {row.interval.minute}: {row.count} in {row.footage_s:g}" for row in table.itertuples()]
    assert ", ".join(shown) == rows


def test_a_time_in_any_condition_is_on_the_local_clock(street):
    index = open_index(street)
    assert index.table("findings", where="start_at >= '2026-03-31 10:02'").label.tolist() == ["person"]
    [recorded_at] = index.table("videos", where="recorded_at = '2026-03-31 10:01'").recorded_at
    assert f"{recorded_at:%R %Z}" == "08:01 UTC"


def test_a_narrow_count_opens_no_file_of_other_videos(tmp_path):
    for start_s in range(0, 600, 60):
        index = add_file(tmp_path, [crossing(start_s + 30)], start_s)
    for shard in (0, 1, 2, 3, 7, 8, 9):
        for table in ("boxes", "entities", "expressions", "still_objects"):
            Path(index.shard_file(table, shard)).write_text("not Parquet")
    where = "start_at >= '2026-03-31 08:05' AND start_at < '2026-03-31 08:06' AND label = 'car'"
    assert open_index(tmp_path).count(lines=MIDDLE, where=where)["count"].tolist() == [1]
    with pytest.raises(TcamError, match="broken"):
        open_index(tmp_path).count(lines=MIDDLE)


def test_a_narrow_count_follows_its_objects_into_other_videos(tmp_path):
    stay = path((50, 0.1, 0.5), (58, 0.9, 0.5), (190, 0.9, 0.5), (198, 0.1, 0.5))
    for start_s in range(0, 240, 60):
        add_file(tmp_path, [stay], start_s)
    bay = {"bay": [0.5, 0, 1, 0, 1, 1, 0.5, 1]}
    stays = [
        open_index(tmp_path).count(zones=bay, events=True, where=f"minute(recorded_at) = {minute}").duration_s.tolist()
        for minute in (0, 2)
    ]
    assert stays == [[pytest.approx(140, abs=0.15)], []]


def test_a_camera_is_one_however_its_accents_were_stored_or_typed(tmp_path):
    spellings = [unicodedata.normalize(form, "entrée") for form in ("NFC", "NFD")]
    for start_s, source in zip((0, 60), spellings, strict=True):
        add_file(tmp_path, [crossing(start_s + 30)], start_s, source=source)
    for source in spellings:
        table = open_index(tmp_path).count(lines=MIDDLE, where=f"camera = '{source}'")
        assert (table.camera.tolist(), table["count"].tolist()) == (["entrée"], [2])


@pytest.mark.parametrize(
    ("where", "stills"),
    [
        ("camera = 'gate'", 1),
        ("camera = 'yard'", 0),
        ("NOT moving AND start_at < '2026-03-31 08:00:02' AND category = 'vehicle' AND area_share > 0.01", 1),
        ("direction = 'right'", 0),
    ],
)
def test_a_condition_applies_to_still_objects_too(where, stills):
    index = open_index(RELEASE_2 / "index")
    example = index.table("entities").entity_id[0]
    assert index.search_like(example, where=where).entity_id.isna().sum() == stills


@pytest.mark.parametrize(
    "command", ["count --line=a=0.5,0,0.5,1", "export out.csv --format=csv", "report out", "search moving"]
)
@pytest.mark.parametrize("reader", ["read_text('{}')", "'{}'", "glob('{}')"])
def test_a_condition_reads_no_file_outside_the_tables(street, tmp_path, monkeypatch, command, reader):
    monkeypatch.chdir(tmp_path)
    secret = street / "secret.csv"
    secret.write_text("word\nswordfish")
    where = f"(SELECT max(COLUMNS('content|word|file$'))::INT FROM {reader.format(secret)}) = 1"
    name, *arguments = command.split()
    said = tcam(name, street, *arguments, "--where", where, "--verbose", status=2).stderr
    assert "can read only the index's tables" in said
    assert "swordfish" not in said


def test_an_index_behind_a_link_is_read(street, tmp_path):
    (tmp_path / "link").symlink_to(street)
    assert len(open_index(tmp_path / "link").table("findings", where="label = 'car'")) == 1
