"""Credentials stay out of what is stored."""

import pytest

from tcam.archive.listing import list_archive
from tcam.errors import UsageError
from tcam.io.credentials import redacted
from tcam.io.storage import absolute


@pytest.mark.parametrize(
    "url",
    [
        "s3://me:hunter2@bucket/a.mp4",
        "s3://me:a/hunter2+b@bucket/a.mp4",
        "https://127.0.0.1/a.mp4?X-Amz-Signature=hunter2&X-Amz-Expires=60",
        "https://127.0.0.1/a.mp4?sv=1&sig=hunter2",
    ],
)
def test_a_list_with_credentials_is_refused_without_showing_them(tmp_path, url):
    (tmp_path / "list.txt").write_text(url)
    with pytest.raises(UsageError, match="holds credentials") as refusal:
        list_archive(str(tmp_path / "list.txt"))
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("url", ["s3://bucket/12:30 me@gate.mp4", "http://127.0.0.1:9000/a@b.mp4", "s3://b/what?.mp4"])
def test_an_odd_name_is_no_credential(url):
    assert absolute(url) == redacted(url) == url
