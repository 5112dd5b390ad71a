"""Tables, conditions and searches that need no encoder, on the stored index."""

import re

import pytest

import tcam

from support.commands import tcam as run_tcam
from support.commands import tcam_json
from support.processes import ROOT
from support.stored import copy_of_index, rewrite


@pytest.fixture
def stored(tmp_path):
    return copy_of_index(tmp_path, with_sources=False)


@pytest.fixture
def index(stored):
    return tcam.open_index(stored.root)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("subject = dog", "single quotes"),
        ("score >", "syntax error"),
        ("true; SELECT 1", "Bad"),
        ("score > 'a'", "Bad"),
    ],
)
def test_a_bad_condition_is_named(index, where, message):
    with pytest.raises(tcam.TcamError, match=message):
        index.search("a car", where=where)


def test_tables_come_as_frames_or_as_views(index):
    assert index.table("videos", columns=["path"], where="status = 'failed'").path.tolist() == ["yard/broken.mp4"]
    assert "day" not in index.table("videos")
    assert index.connect().sql("SELECT DISTINCT source FROM findings ORDER BY 1").fetchall() == [("gate",), ("yard",)]
    for name, columns in (("films", None), ("videos", ["name"])):
        with pytest.raises(tcam.TcamError, match=r"no (table|column)"):
            index.table(name, columns=columns)


def test_the_search_command_keeps_names_and_captions_as_text(stored):
    rewrite(stored, "expressions", lambda row: [row | {"text": f"[red]\x1b[2J{row['text']}"}])
    shown = run_tcam("search", stored.root, "something moving right").stdout
    assert r"[red]\x1b[2J" in shown
    [hit] = tcam_json("search", stored.root, "something moving right", "--limit=1")
    assert (hit["uri"], hit["start_s"], hit["end_s"]) == ("/archive/gate/cars.mp4", 0, pytest.approx(3, abs=0.2))


def test_the_cookbooks_queries_answer(stored):
    rewrite(stored, "videos", lambda row: [row | {"recorded_at": 1_772_353_800 * 10**6}])  # 08:30 on a day in 2026
    database, page = tcam.open_index(stored.root).connect(), (ROOT / "docs/cookbook.md").read_text()
    recipes = re.findall(r"^## (.*?)\n.*?```sql\n(.*?)```", page, re.DOTALL | re.MULTILINE)
    # That recipe makes the views itself, and has a test of its own.
    answers = {title: database.execute(query).df() for title, query in recipes if title != "Corrections without TCAM"}
    assert len(recipes) == page.count("```sql")
    assert answers["What is in the archive"].set_index("subject").movers["car"] == 2
    traffic = answers["Vehicles by camera and hour"].iloc[0]
    assert (traffic.source, traffic.hour.hour, traffic.vehicles) == ("gate", 8, 2)
    assert answers["The fastest movers"].subject[0].endswith("ball")
    assert answers["Videos in which nothing moves"].path.tolist() == ["yard/empty.mp4"]
    assert answers["What failed"].path.tolist() == ["yard/broken.mp4"]
