"""Checks a place that a user has named for results."""

from tcam.errors import UsageError
from tcam.io.storage import absolute, require_answer


def lasting_place(location: str) -> str:
    """Returns the absolute form of a place to write to, and refuses one that would not outlast a Ray job.

    Ray deletes the working directory that it uploaded for a job, and would take the results with it.
    """
    uri = absolute(location)
    require_answer(uri)
    if "/runtime_resources/working_dir_files/" in uri:
        raise UsageError(f"{location} is inside the job's temporary folder. Give an absolute path or a URL.")
    return uri
