"""What large synthetic indexes cost, on the local disk: `python -m benchmarks.scale [PART...]`."""

import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import duckdb

import tcam
from benchmarks.measuring import measure
from benchmarks.startup import loading_s
from benchmarks.synthetic import make_up
from tcam.datasets.drawn import FPS, Sprite, car, film
from tcam.index.reader import Index
from tcam.index.schemas import SCHEMAS
from tcam.models.encoders.siglip import Siglip
from tcam.video.writing import write_mp4

QUERY = (
    "SELECT uri, text, start_s, end_s FROM read_parquet(?) WHERE subject = 'dog' AND direction = 'left' AND score > 0.5"
)


def with_nothing_to_do(archive: Path, index: Index) -> None:
    run = measure("index", archive, index.root)
    assert run.result["extracted"] == run.result["annotated"] == 0
    print(f"nothing to do, {run.result['ok']:,} videos: {run.wall_s:.1f} s, {run.peak_mb:,.0f} MB", flush=True)


def filtered_query(index: Index) -> None:
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    files = f"{index.root}/expressions/**/*.parquet"
    started = time.monotonic()
    found = database.execute(QUERY, [files]).df()
    wall_s = time.monotonic() - started
    [(total,)] = database.execute("SELECT count(*) FROM read_parquet(?)", [files]).fetchall()
    print(f"DuckDB finds {len(found):,} of {total:,} expressions: {wall_s:.2f} s", flush=True)


def ten_more(archive: Path, index: Index) -> None:
    """Counts the files that are written when ten videos are added."""
    for number in range(10):
        frames = film([Sprite(car(), lambda t: (100 + 100 * t, 210))], 1)
        write_mp4(archive / f"new-{number}.mp4", frames, FPS)
    before = _modification_times(index)
    assert measure("index", archive, index.root).result["annotated"] == 10
    written = [Path(uri) for uri, time_ns in _modification_times(index).items() if before.get(uri) != time_ns]
    shards = Counter(path.parent.name for path in written if path.name.startswith("shard"))
    own = len(written) - shards.total()
    total = len(index.files("videos"))
    print(f"ten more videos write {dict(shards)} of {total} shards, and {own} files of their own", flush=True)


def _modification_times(index: Index) -> dict[str, int]:
    times_ns = {}
    for table in SCHEMAS:
        for uri in index.files(table):
            times_ns[uri] = Path(uri).stat().st_mtime_ns
    return times_ns


def search(index: Index) -> None:
    opened = tcam.open_index(index.root)
    folder = Siglip(index.settings().encoder_weights, "cpu")._folder
    print(f"loading the text encoder: {loading_s(SiglipTextModel=folder, SiglipTokenizer=folder):.2f} s", flush=True)
    opened.search("a dog")  # loads the encoder
    for where in (None, "score > 0.5"):
        started = time.monotonic()
        opened.search("a brown dog running left", where=where)
        wall_s = time.monotonic() - started
        total = opened.table("videos").n_expressions.sum()
        print(f"search of {total:,} findings, each its own mover, where {where}: {wall_s:.2f} s", flush=True)


def large(folder: Path) -> None:
    archive, index = make_up(folder, videos=100_000, findings_each=50)
    with_nothing_to_do(archive, index)
    filtered_query(index)
    ten_more(archive, index)


PARTS: dict[str, Callable[[Path], None]] = {
    "large": large,
    "huge": lambda folder: with_nothing_to_do(*make_up(folder, videos=1_000_000, findings_each=0)),
    "search": lambda folder: search(make_up(folder, videos=20_000, findings_each=50)[1]),
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[part](Path(folder))
