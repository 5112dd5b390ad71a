"""The data sets, by the names that commands take."""

from collections.abc import Callable
from dataclasses import dataclass

from tcam.datasets.labels import DataSet
from tcam.datasets.own import OwnClips
from tcam.datasets.rendered import TEST_VIDEOS, Rendered
from tcam.datasets.segmentation import mevis, ref_davis, ref_youtube_vos
from tcam.datasets.tubes import HcStvg, VidStg
from tcam.errors import UsageError
from tcam.io.storage import absolute, cache_folder, existing

SIMULATED = "simulated"
RENDERED = "rendered"
BODIES = "bodies"
ACTIONS = "actions"
TABLES_FOLDER = "tcam-tables"

DATA_SETS: dict[str, Callable[[str], DataSet]] = {
    "mevis": mevis,
    "ref-youtube-vos": ref_youtube_vos,
    "ref-davis": ref_davis,
    "hcstvg": lambda root: HcStvg(root, version=1),
    "hcstvg2": lambda root: HcStvg(root, version=2),
    "vidstg": VidStg,
    "clips": OwnClips,
}


@dataclass(frozen=True)
class Source:
    kind: str
    name: str  # KIND:PATH, with the path in full
    reader: DataSet
    tables: str  # the folder that keeps what is extracted from it


def open_data_set(name: str, tables: str | None = None) -> Source:
    """Opens a data set by a name such as `mevis:PATH` or `rendered:60`. `tables` replaces its usual tables folder."""
    kind, _, argument = name.partition(":")
    if kind in (RENDERED, SIMULATED):  # a tracker and an encoder need pixels, which only the drawn clips have
        if argument and not (argument.isdecimal() and 0 < int(argument) <= 2000):
            raise UsageError(f"{kind}:N takes the number of test videos, from 1 to 2000, not {argument!r}.")
        folder = absolute(tables or str(cache_folder() / RENDERED))
        count = int(argument or TEST_VIDEOS)
        return Source(RENDERED, f"{RENDERED}:{count}", Rendered(folder, count), folder)
    if kind not in DATA_SETS or not argument:
        with_paths = [f"{known_kind}:PATH" for known_kind in (ACTIONS, *DATA_SETS)]
        choices = ", ".join([SIMULATED, RENDERED, f"{BODIES} (to train)", *with_paths, "mot:PATH (to evaluate)"])
        raise UsageError(f"There is no data set {name!r}. Choose from: {choices}.")
    root = existing(argument, "folder")
    reader = DATA_SETS[kind](root)
    return Source(kind, f"{kind}:{root}", reader, absolute(tables or f"{root}/{TABLES_FOLDER}"))
