import os
from datetime import UTC, datetime

import pandas as pd
import pytest
from openpyxl import Workbook

from tcam.archive.changes import find_changes, find_deleted
from tcam.archive.listing import list_archive
from tcam.config.settings import Settings
from tcam.errors import UsageError

NAMES = ["A.MP4", "cam [1]/a 100% #1.mkv", "frames", "север/a.mp4"]
MORNING = datetime(2026, 3, 1, 8, 30, tzinfo=UTC)


@pytest.fixture
def archive(tmp_path):
    others = ["frames/1.jpg", "frames/2.jpg", "notes.txt", ".trash/b.mp4", "._A.MP4", "север/t1.jpg", "север/t2.jpg"]
    for name in {*NAMES, *others} - {"frames"}:
        (tmp_path / "archive" / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / "archive" / name).write_text(name)
    (tmp_path / "archive" / "loop").symlink_to(tmp_path / "archive")
    return tmp_path / "archive"


def paths(location):
    return [video.path for video in list_archive(str(location)).videos]


def test_a_folder_a_file_and_a_glob(archive):
    assert paths(archive) == NAMES
    assert paths(archive / NAMES[1]) == ["a 100% #1.mkv"]
    assert paths(archive / "frames") == ["frames"]
    assert paths(archive / "*" / "*.mkv") == [NAMES[1]]


def test_a_link_to_a_video_is_a_video(archive):
    (archive / "link.mp4").symlink_to(archive / "A.MP4")
    assert "link.mp4" in paths(archive)


@pytest.mark.parametrize(("name", "cause"), [("missing", "no file or folder"), ("*.avi", "no video in")])
def test_nothing_to_index_is_bad_usage(archive, name, cause):
    with pytest.raises(UsageError, match=cause):
        paths(archive / name)


@pytest.mark.parametrize(
    "text",
    [
        "uri,source,recorded_at\nA.MP4,gate,2026-03-01T08:30:00Z\n",
        "\ufeffPath;Source;Recorded At\r\n\r\nA.MP4; gate ;2026-03-01 08:30\r\n;;\r\n",
        'Cameras, March\n\nnote\tfile\tsource\trecorded_at\n"a, b"\t./A.MP4\tgate\t2026/03/01 09:30+01:00',
        "Video\nKøbenhavn, März\n\nfile,source,recorded_at\n.\\A.MP4,gate,Mar 1 2026 8:30 AM\n",
        "Video;March;\npath;source;recorded_at\nA.MP4;gate;1772353800000\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "windows-1252"])
def test_a_list_reads_the_same_however_it_was_saved(archive, text, encoding):
    (archive / "list.csv").write_bytes(text.encode(encoding, "ignore"))
    [video] = list_archive(str(archive / "list.csv")).videos
    assert (video.uri, video.source, video.recorded_at) == (str(archive / "A.MP4"), "gate", MORNING)


@pytest.mark.parametrize("name", ["list.txt", "list.csv"])
@pytest.mark.parametrize("top", ["path\n", "Video\n\npath\n", "Video\nvideo\n", "Video\nMarch\nfile\n"])
def test_a_title_above_a_single_column_is_no_header(archive, name, top):
    (archive / "é.mp4").touch()
    (archive / name).write_text(f"{top}север\\a.mp4\ne\u0301.mp4\n", "utf-16")
    assert [(each.path, each.problem) for each in list_archive(str(archive / name)).videos] == [
        ("é.mp4", None),
        ("север/a.mp4", None),
    ]


def test_a_workbook_is_read_with_its_own_dates(archive):
    book = Workbook()
    book.active.append(["Notes"])
    for row in (["Video"], [], ["File", "Source", "Recorded at"], ["A.MP4", 7, datetime(2026, 3, 1, 9, 30)]):
        (book["list"] if "list" in book else book.create_sheet("list")).append(row)
    book.save(archive / "list.xlsx")
    [video] = list_archive(str(archive / "list.xlsx"), Settings(timezone="Europe/Berlin")).videos
    assert (video.path, video.source, video.recorded_at) == ("A.MP4", "7", MORNING)
    for name, cause in (("list.xlsx", "not an Excel workbook"), ("list.xls", "Save it as .xlsx")):
        (archive / name).write_text("A.MP4")
        with pytest.raises(UsageError, match=cause):
            paths(archive / name)


def test_text_and_parquet_lists(archive):
    (archive / "list.txt").write_bytes(f'\ufeff"{archive}/A.MP4"\r\n\r\n frames \r\ngone.mp4\r\nA.MP4'.encode())
    videos = list_archive(str(archive / "list.txt")).videos
    assert [(each.path, each.problem) for each in videos] == [
        ("A.MP4", None),
        ("frames", None),
        ("gone.mp4", "the file does not exist"),
    ]
    pd.DataFrame({"uri": ["A.MP4", "frames"], "recorded_at": [MORNING, None]}).to_parquet(archive / "list.parquet")
    assert [video.recorded_at for video in list_archive(str(archive / "list.parquet")).videos] == [MORNING, None]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"A.MP4,gate\n", "needs a header"),
        (b"uri,recorded_at\nA.MP4,01/03/2026\n", "row 2: recorded_at '01/03/2026' could be 3 January 2026 or 1 March"),
        (b"uri,source\nA.MP4,gate\nA.MP4,yard\n", "two values of source"),
        (b"uri,source,Source\nA.MP4,a,b\n", "2 columns named 'source'"),
        (b"uri,source\na, b.mp4,gate\n", "more cells"),
        (b"uri\0\0\1", "not a text file"),
    ],
)
def test_an_ambiguous_list_names_the_cause(archive, data, cause):
    (archive / "list.csv").write_bytes(data)
    with pytest.raises(UsageError, match=cause):
        paths(archive / "list.csv")


def test_a_path_pattern_gives_source_and_time(archive):
    (archive / "север/2026-03-01_08-30.mp4").touch()
    videos = list_archive(str(archive), Settings(path_pattern=r"(?P<source>[^/]+)/(?P<recorded_at>[\d_-]+)\.")).videos
    assert [(video.source, video.recorded_at) for video in videos if video.source] == [("север", MORNING)]


def test_what_a_network_disk_keeps_for_itself_and_the_index_are_no_footage(archive):
    for name in ("@eaDir/A.MP4/film.mp4", "#recycle/old.mp4", "$RECYCLE.BIN/old.mp4", "index/out.mp4"):
        (archive / name).parent.mkdir(parents=True)
        (archive / name).touch()
    assert [video.path for video in list_archive(str(archive), index=str(archive / "index")).videos] == NAMES


def test_a_linked_folder_is_listed_once_and_a_pipe_is_never_opened(archive, tmp_path):
    (tmp_path / "disk").mkdir()
    (tmp_path / "disk/b.mp4").touch()
    for name, target in {"a": tmp_path / "disk", "b": tmp_path / "disk", "c": "север", "up": "..", "d": "d"}.items():
        (archive / name).symlink_to(target)
    os.mkfifo(archive / "pipe.mp4")
    assert paths(archive) == sorted([*NAMES, "a/b.mp4"])


def changes_in(location, rows, retry_failed=False):
    return find_changes(str(location), list_archive(str(location)).videos, rows, retry_failed)


def indexed(location):
    return [row | {"status": "ok", "annotation_id": "a"} for row in changes_in(location, []).new]


def deleted(location, rows):
    return [row["path"] for row in find_deleted(str(location), changes_in(location, rows), rows)]


def test_only_a_changed_video_is_extracted_again(archive):
    rows = indexed(archive)
    os.utime(archive / "frames/2.jpg", (0, 0))
    assert [row["path"] for row in changes_in(archive, rows).to_extract] == ["frames"]


def test_a_failed_video_waits_for_a_change_or_to_be_asked_for(archive):
    rows = indexed(archive)
    rows[0]["status"] = "failed"
    assert changes_in(archive, rows).to_extract == []
    assert [row["path"] for row in changes_in(archive, rows, retry_failed=True).to_extract] == ["A.MP4"]


def test_a_file_keeps_its_id_from_another_root(archive):
    rows = indexed(archive / "север")
    changes = changes_in(archive, rows)
    assert [row["path"] for row in changes.to_extract] == NAMES[:3]
    assert rows[0]["video_id"] in changes.video_ids


def test_a_moved_archive_is_neither_decoded_nor_annotated_again(archive):
    rows = indexed(archive)
    changes = changes_in(archive.rename(archive.with_name("moved")), rows)
    assert not changes.to_extract
    assert [("/moved/" in row["uri"], row["annotation_id"]) for row in changes.amended] == [(True, "a")] * 4


def test_another_archive_cannot_replace_a_videos_rows(archive, tmp_path):
    (tmp_path / "A.MP4").write_text("another file")
    rows = indexed(archive)
    [row] = changes_in(tmp_path / "A.MP4", rows).to_extract
    assert row["video_id"] not in {row["video_id"] for row in rows}


def test_a_listed_file_that_is_gone_keeps_its_rows(archive):
    rows = indexed(archive)
    (archive / "A.MP4").unlink()
    (archive / "list.txt").write_text("A.MP4")
    assert changes_in(archive / "list.txt", rows, retry_failed=True).to_extract == []
    assert deleted(archive / "list.txt", rows) == []


def test_only_what_has_left_this_archive_is_deleted(archive, tmp_path):
    (tmp_path / "archive 2").mkdir()
    (other := tmp_path / "archive 2/b.mp4").touch()
    rows = indexed(archive) + indexed(other.parent)
    for file in (other, archive / "A.MP4"):
        file.unlink()
    assert deleted(archive, rows) == ["A.MP4"]
    assert deleted(archive / "север", rows) == []


def test_a_line_that_leaves_a_list_is_deleted(archive):
    (archive / "list.txt").write_text("A.MP4\nframes")
    rows = indexed(archive / "list.txt")
    (archive / "list.txt").write_text("frames")
    assert deleted(archive / "list.txt", rows) == ["A.MP4"]


def test_a_folder_that_cannot_be_listed_or_is_not_mounted_is_not_deleted(archive, tmp_path, monkeypatch):
    (tmp_path / "disk").mkdir()
    (tmp_path / "disk/b.mp4").touch()
    (archive / "disk").symlink_to(tmp_path / "disk")
    rows, scandir = indexed(archive), os.scandir
    (tmp_path / "disk").rename(tmp_path / "away")

    def refusing(folder):
        if str(folder).endswith("север"):
            raise PermissionError(13, "Permission denied")
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", refusing)
    assert len(paths(archive)) == len(rows) - 2
    assert deleted(archive, rows) == []
