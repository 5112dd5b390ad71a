"""Photos, accents and Windows' paths in a listing."""

import ntpath
import os
import unicodedata
from pathlib import PureWindowsPath
from types import SimpleNamespace

import pytest
from PIL import ExifTags, Image

from tcam.archive.listing import list_archive
from tcam.config.settings import Settings
from tcam.io import storage


def listed_paths(folder):
    (folder / "a.mp4").touch()
    return [video.path for video in list_archive(str(folder)).videos]


def write_pictures(folder, name, widths=(8, 8), **options):
    (folder / "pictures").mkdir()
    for number, width in enumerate(widths, start=1):
        Image.new("RGB", (width, 8)).save(folder / "pictures" / name.format(number), **options)


@pytest.mark.parametrize("name", ["IMG_{:04d}.JPG", "DSCF{:04d}.jpg", "P100{:04d}.JPG", "PXL_20260101_{:09d}.jpg"])
def test_photos_with_a_cameras_names_are_no_video_unless_a_list_says_so(tmp_path, name):
    write_pictures(tmp_path, name)
    assert listed_paths(tmp_path) == ["a.mp4"]
    (tmp_path / "list.txt").write_text("pictures")
    assert [video.problem for video in list_archive(str(tmp_path / "list.txt")).videos] == [None]


def test_renamed_photos_are_known_by_their_time_of_exposure(tmp_path):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2026:07:14 10:00:00"
    write_pictures(tmp_path, "holiday {}.jpg", exif=exif)
    assert listed_paths(tmp_path) == ["a.mp4"]


def test_pictures_of_several_sizes_are_no_video(tmp_path):
    write_pictures(tmp_path, "scan{}.png", widths=(8, 9))
    assert listed_paths(tmp_path) == ["a.mp4"]


@pytest.mark.parametrize("name", ["frame{}.jpg", "{:08d}.jpg", "img{:05d}.jpg", "img_{:04d}.png"])
def test_frames_are_a_video(tmp_path, name):
    write_pictures(tmp_path, name)
    assert listed_paths(tmp_path) == ["a.mp4", "pictures"]


def test_a_camera_is_one_however_its_accents_are_stored(tmp_path):
    for number, form in enumerate(("NFC", "NFD")):
        folder = tmp_path / unicodedata.normalize(form, "entrée")
        folder.mkdir(exist_ok=True)
        (folder / f"{number}.mp4").touch()
    videos = list_archive(str(tmp_path), Settings(path_pattern=r"^(?P<source>\w+)/")).videos
    assert [video.source for video in videos] == ["entrée", "entrée"]
    (tmp_path / "list.csv").write_text("file,source\nentrée/0.mp4,entrée\nentrée/0.mp4,entre\u0301e")
    assert [video.source for video in list_archive(str(tmp_path / "list.csv")).videos] == ["entrée"]


def test_a_folder_is_listed_where_entries_have_backslashes_as_on_windows(tmp_path, monkeypatch):
    (tmp_path / "gate").mkdir()
    (tmp_path / "gate/b.mp4").touch()
    scandir = os.scandir

    def as_on_windows(folder):
        return [
            SimpleNamespace(name=entry.name, path=f"{folder}\\{entry.name}", stat=entry.stat, is_symlink=lambda: False)
            for entry in scandir(folder)
        ]

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", as_on_windows)
        assert listed_paths(tmp_path) == ["a.mp4", "gate/b.mp4"]


@pytest.mark.parametrize(
    ("location", "folder", "uri"),
    [
        ("D:\\videos\\gate", None, "D:/videos/gate"),
        ("D:\\videos\\a.mp4", "C:/lists", "D:/videos/a.mp4"),
        (".\\gate\\a.mp4", "C:/lists", "C:/lists/gate/a.mp4"),
        ("\\\\server\\share\\a.mp4", "C:/lists", "//server/share/a.mp4"),
    ],
)
def test_windows_paths_get_slashes(monkeypatch, location, folder, uri):
    class WindowsPath(PureWindowsPath):
        def expanduser(self):
            return self

        def absolute(self):
            return self

    with monkeypatch.context() as patch:
        patch.setattr(storage, "os", SimpleNamespace(path=ntpath, sep="\\"))
        patch.setattr(storage, "Path", WindowsPath)
        patch.setattr(storage, "PurePath", WindowsPath)
        assert storage.absolute(location, folder) == uri
