import pytest

from tcam.index.reader import Index


@pytest.fixture
def index(tmp_path):
    """tests/system/test_s3.py runs the same tests with an index on S3."""
    return Index(f"{tmp_path}/my index [1]")
