"""The folder of a report's data, copies and pictures.

A file's name follows from its content. So the files of a new report can lie beside those of the earlier one, and
replacing `index.html` switches from one to the other in a single step.
"""

import posixpath
from collections.abc import Iterable

from tcam.archive.walking import files_with_details
from tcam.io.outputs import Outputs, remove_drafts
from tcam.io.record import written_by_tcam
from tcam.io.storage import digest
from tcam.video.types import Frame
from tcam.video.writing import store_mp4

MEDIA = "tcam-media"
CRF = 25  # H.264's constant rate factor. A lower one gives a better picture and a larger file


class MediaFolder:
    """Writes a report's media files, reuses those of an earlier report, and removes the ones that are left over."""

    def __init__(self, outputs: Outputs, report: str) -> None:
        self._outputs = outputs
        self._uri = f"{report}/{MEDIA}"
        sizes = {uri: details["size"] for uri, details in files_with_details(self._uri).items()}
        self._earlier = set(sizes)
        self._reusable = {posixpath.basename(uri) for uri in written_by_tcam(sizes)}
        self._used: set[str] = set()

    def prepare(self, wanted_films: set[str]) -> None:
        """Raises if a file may not be replaced. A copy that will be kept is not read, since that would take long."""
        kept = {f"{self._uri}/{name}" for name in wanted_films & self._reusable}
        self._outputs.require_free(sorted(self._earlier - kept))
        remove_drafts(self._uri)

    def keep(self, *names: str) -> bool:
        """Keeps these files of the earlier report if it has them all, and tells whether it does."""
        if not self._reusable.issuperset(names):
            return False
        self._used.update(f"{self._uri}/{name}" for name in names)
        return True

    def add(self, data: bytes, suffix: str) -> str:
        """Writes a file, and returns its name."""
        name = digest(data) + suffix
        # With `overwrite` nothing has been checked, so a file of this name may have been edited.
        if self._outputs.overwrite or not self.keep(name):
            self.write(name, data)
        return name

    def write(self, name: str, data: bytes) -> None:
        uri = f"{self._uri}/{name}"
        self._outputs.write(uri, data)
        self._used.add(uri)

    def write_film(self, name: str, frames: Iterable[Frame], fps: float) -> None:
        uri = f"{self._uri}/{name}"
        store_mp4(self._outputs, uri, frames, fps, CRF)
        self._used.add(uri)

    def remove_unused(self) -> None:
        """Removes what only the earlier report needed, which may be footage that this one must not hold."""
        self._outputs.remove(sorted(self._earlier - self._used))
