"""What a folder holds, and faults of the disk."""

import resource
from contextlib import contextmanager

from tcam.io.record import RECORD_FOLDER


def contents(folder):
    """The bytes of every file below a folder, hidden ones too, by its path there."""
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def visible_contents(folder):
    return {name: data for name, data in contents(folder).items() if RECORD_FOLDER not in name}


@contextmanager
def files_limited_to(size_bytes):
    """The system refuses to let a file grow beyond this, as on a disk that fills up."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
