"""The labelled clips, their copies, and the indexes that are kept of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

import tcam
from tcam.video.probe import probe
from tcam.video.pyav import read_with_pyav
from tcam.video.types import Frame
from tcam.video.writing import write_mp4

HERE = Path(__file__).parent
SPLIT = yaml.safe_load((HERE / "split.yaml").read_text())
SCENES = yaml.safe_load((HERE / "scenes.yaml").read_text())
SETS_WITH_BOXES = ("tracking", "targets", "davis", "scenes")
SETS = (*SETS_WITH_BOXES, "actions")
PARTS = ("development", "held_out", "quick")
COPIES = ("original", "mirrored", "reencoded")
COPY_CRF = 21

RunCommand = Callable[..., object]  # takes the arguments of `tcam`


@dataclass(frozen=True)
class Indexed:
    """One clip in an index."""

    name: str
    index: tcam.Index
    video: pd.Series  # its row of `videos`
    is_mirrored: bool

    def table(self, name: str) -> pd.DataFrame:
        return self.index.table(name, where=self.condition)

    @property
    def condition(self) -> str:
        return f"video_id = '{self.video.video_id}'"

    def boxes(self) -> pd.DataFrame:
        """Returns its entities' boxes and names. Those of a mirrored copy are turned back, to fit the labels."""
        boxes = self.table("boxes").merge(self.table("entities")[["entity_id", "label", "subject", "category"]])
        if self.is_mirrored:
            return boxes.assign(x0=self.video.width - boxes.x1, x1=self.video.width - boxes.x0)
        return boxes


def sources_of(data: Path, set_name: str, part: str) -> list[Path]:
    files = sorted((data / set_name / "videos").iterdir())
    if set_name == "scenes":
        files = [file for file in files if file.stem in SCENES]
    if part == "development":
        return [file for file in files if file.stem not in SPLIT["held_out"][set_name]]
    return [file for file in files if file.stem in SPLIT[part][set_name]]


def indexed_clips(sources: list[Path], copy: str, folder: Path, run: RunCommand | None) -> Iterator[Indexed]:
    """Extracts what `folder` lacks, and annotates everything anew. Without `run`, the rows are taken as they are."""
    files = sources if copy == "original" else [_copy_of(source, copy, folder) for source in sources]
    if run:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "videos.txt").write_text("\n".join(str(file.resolve()) for file in files))
        run("extract", folder / "videos.txt", folder / "index", "--preset=light", "--strict")
        run("annotate", folder / "index", "--force", "--strict")
    index = tcam.open_index(folder / "index")
    videos = index.table("videos").set_index("uri", drop=False)
    for file in files:
        yield Indexed(file.stem, index, videos.loc[str(file.resolve())], is_mirrored=copy == "mirrored")


def _copy_of(source: Path, copy: str, folder: Path) -> Path:
    """The copy has the same frames at the same times. Since the labels hold for it, a change of score is noise."""
    target = folder / "videos" / f"{source.stem}.mp4"
    if target.exists():
        return target
    video = probe(str(source), folder_fps=24)
    frames = read_with_pyav(video, (video.width + video.width % 2, video.height + video.height % 2))
    if copy == "mirrored":
        frames = (Frame(frame.time_s, np.ascontiguousarray(frame.image[:, ::-1])) for frame in frames)
    target.parent.mkdir(parents=True, exist_ok=True)
    write_mp4(target.with_suffix(".partial"), frames, 1 / video.frame_interval_s, COPY_CRF)
    return target.with_suffix(".partial").rename(target)
