import os

import pytest

from pipelines.runs import indexing
from tcam.config.presets import Overrides
from tcam.index.reader import Index
from tcam.runs.plan import Request

from support.made_up import made_up_models


@pytest.fixture
def archive(tmp_path):
    (folder := tmp_path / "archive").mkdir()
    for age, name in enumerate(["b.mp4", "c.mp4", "a.mp4"], 1):
        (folder / name).write_text(name)
        os.utime(folder / name, (1e9 - age,) * 2)
    return folder


@pytest.fixture
def index(archive):
    return Index(str(archive / "index"))


@pytest.fixture
def run(archive, index):
    def run(*assignments, videos=archive, **options):
        overrides = Overrides("light", assignments=assignments)
        return indexing.run(Request(index=index.root, videos=videos and str(videos), overrides=overrides, **options))

    with made_up_models():
        yield run
