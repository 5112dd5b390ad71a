"""Finds damage to the files of corrections, and mends it from their copies."""

from collections.abc import Iterator

from tcam.errors import DamagedError
from tcam.index.checking import BROKEN, MISSING, STRAY, Damage
from tcam.index.corrections.store import COPIES, file_names
from tcam.index.parquet import read_schema, read_table
from tcam.index.reader import CORRECTIONS, SCHEMA_FILE, Index, visible_files
from tcam.io.storage import exists, in_parallel, read_bytes, replace_bytes


def check_corrections(index: Index) -> Iterator[Damage]:
    folder = f"{index.root}/{CORRECTIONS}"
    copied = file_names(index, COPIES)
    names = file_names(index)
    for name in sorted(copied - names):
        yield Damage(f"{folder}/{name}", MISSING)

    uris = [f"{index.root}/{COPIES}/{name}" for name in sorted(copied)]
    for uri in visible_files(folder, ""):
        name = uri.removeprefix(f"{folder}/")
        if name in names or name == SCHEMA_FILE:
            uris.append(uri)
        elif name not in file_names(index):  # it may have been made since the first listing
            yield Damage(uri, STRAY)
    for uri, is_whole in zip(uris, in_parallel(_is_whole, uris, index.root), strict=True):
        if not is_whole:
            yield Damage(uri, BROKEN)


def restore_corrections(index: Index) -> None:
    """Gives each correction both of its files again. Call it once the broken ones have been set aside."""
    for name in file_names(index) ^ file_names(index, COPIES):
        own = f"{index.root}/{CORRECTIONS}/{name}"
        spare = f"{index.root}/{COPIES}/{name}"
        if exists(own):
            replace_bytes(spare, read_bytes(own))
        else:
            replace_bytes(own, read_bytes(spare))


def _is_whole(uri: str) -> bool:
    try:
        read_table(uri)
        return "correction_id" in read_schema(uri).names
    except DamagedError:
        return False
