"""What commands do with a damaged index, and what `tcam check` makes of it."""

import json
import shutil
from pathlib import Path

import pytest

from tcam.index import publishing
from tcam.index.reader import Index

from support.commands import tcam, tcam_json
from support.damage import accompany, contents, delete, duplicate, empty, rot, truncate
from support.made_up import made_up_models
from support.stored import STORED, rewrite_file

SHARD = "shard-000000.parquet"
# With how many videos a repair extracts and annotates. The first shard has two of the three.
CASES = [
    (f"entities/{SHARD}", delete, 0, 2),
    (f"expressions/{SHARD}", duplicate, 0, 0),
    (f"expressions/{SHARD}", truncate, 0, 2),
    (f"entities/{SHARD}", rot, 0, 2),
    (f"entities/{SHARD}", accompany, 0, 0),
    ("entities/schema.parquet", truncate, 0, 0),
    ("boxes/schema.parquet", delete, 0, 0),
    (f"clips/{SHARD}", empty, 2, 2),
    (f"videos/{SHARD}", delete, 0, 0),
    (f"videos/{SHARD}", truncate, 0, 0),
    (f"videos/{SHARD}", duplicate, 0, 0),
    ("tracks/[0-9a-f]*", delete, 1, 1),
    ("index.json", delete, 0, 0),
    ("index.json", truncate, 0, 0),
    ("runs/*", empty, 0, 0),
    ("models/*", truncate, 0, 0),
    ("banks/*.yaml", delete, 0, 0),
    ("banks/*.npy", truncate, 0, 0),
]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    (archive := tmp_path_factory.mktemp("archive")).joinpath("list.txt").write_text("a\nb\nc")
    for name in "abc":
        (archive / name).write_text(name)
    with made_up_models(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(publishing, "SHARD_VIDEOS", 2)
        tcam("index", archive / "list.txt", archive / "index", "--preset=light")
        yield archive / "index"


@pytest.fixture
def copy(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "index")


@pytest.mark.parametrize(("name", "harm", "extracted", "annotated"), CASES)
def test_damage_is_named_or_harmless_and_is_repaired(whole, copy, tmp_path, name, harm, extracted, annotated):
    file = str(harm(min(copy.glob(name))))
    commands = [
        ("findings", 3, "export", copy, tmp_path / "out.csv", "--format=csv"),
        ("expressions", 3, "status", copy),
        ("to_extract", [], "index", whole.parent / "list.txt", copy, "--dry-run"),
    ]
    for key, right, *command in commands:
        said = tcam(*command, "--json", status=None)
        assert (said.status, file in said.stderr) == (1, True) if said.status else json.loads(said.stdout)[key] == right
    assert [each["file"] for each in json.loads(tcam("check", copy, "--json", status=1).stdout)["damage"]] == [file]
    before = files_of(copy)
    result = tcam_json("check", copy, "--repair")
    assert (result["extracted"], result["annotated"], result["damage"]) == (extracted, annotated, [])
    assert contents(Index(str(copy))) == contents(Index(str(whole)))
    assert_kept(before, copy)


def files_of(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def assert_kept(before, folder):
    """Each file that has changed or gone is in `lost+found`, as it was."""
    after = files_of(folder)
    kept = {(name.split("/", 2)[2], data) for name, data in after.items() if name.startswith("lost+found/")}
    replaced = {(name, data) for name, data in before.items() if after.get(name) != data}
    assert {name for name, _ in replaced - kept} <= {"last_change.json"}


def test_a_repair_after_a_deleted_row_keeps_the_edits_of_other_tables_and_says_where(copy):
    rewrite_file(f"{copy}/entities/{SHARD}", "entities", lambda row: [])
    rewrite_file(f"{copy}/expressions/{SHARD}", "expressions", lambda row: [row | {"text": "my own words"}])
    before = files_of(copy)
    assert f"replaced are in {copy}/lost+found" in tcam("check", copy, "--repair").stdout
    assert files_of(copy)[f"expressions/{SHARD}"] != before[f"expressions/{SHARD}"]
    assert_kept(before, copy)


def test_a_shard_that_was_put_back_from_before_is_noticed(whole, copy):
    shutil.copy(copy / "boxes/shard-000001.parquet", copy / f"boxes/{SHARD}")
    assert "has 1 of its 2 rows" in tcam("status", copy, status=1).stderr
    assert tcam_json("check", copy, "--repair")["annotated"] == 2
    assert contents(Index(str(copy))) == contents(Index(str(whole)))


def test_findings_outlast_their_tracks_while_the_source_is_away(run, archive, index, tmp_path):
    run()
    before = contents(index)
    delete(Path(index.file_of("tracks", index.find_video("a.mp4"))))
    (archive / "a.mp4").rename(tmp_path / "a.mp4")
    assert "a.mp4 has to be extracted again" in tcam("check", index.root, "--repair", status=1).stdout
    assert (run()["extracted"], contents(index)["expressions"]) == (0, before["expressions"])
    (tmp_path / "a.mp4").rename(archive / "a.mp4")
    assert (run()["extracted"], contents(index)) == (1, before)


def test_an_index_of_release_1_is_whole_and_its_damage_shows(tmp_path):
    copy = shutil.copytree(STORED / "index", tmp_path / "index")
    assert tcam_json("check", copy)["damage"] == []
    file = delete(copy / "entities" / SHARD)
    assert f"{file} is missing" in tcam("export", copy, tmp_path / "out.csv", "--format=csv", status=1).stderr
    delete(copy / "index.json")
    assert "--preset" in tcam("check", copy, "--repair", status=1).stderr
    with made_up_models():
        assert "tcam annotate" in tcam("check", copy, "--repair", "--preset=light", status=1).stdout
        tcam("annotate", copy)
    tcam("check", copy)
    assert Index(str(copy)).settings().extraction == Index(str(STORED / "index")).settings().extraction
