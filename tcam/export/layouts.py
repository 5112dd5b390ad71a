"""Draws a camera's lines, zones and ground points on its picture, with or without the paths that objects take."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO

import numpy as np
from matplotlib import colormaps, patheffects, rc_context
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon

from tcam.errors import UsageError
from tcam.export.backdrop import backdrop
from tcam.index.reader import Index
from tcam.query.counts.areas import EVERY_CAMERA, LINE, Area
from tcam.query.counts.ground import Ground
from tcam.query.counts.tracks import SiteTracks, sample_tracks
from tcam.types import Row

MAX_PANELS = 12
PANEL_INCHES = 9.0  # the longer side of a picture
DPI = 110
MAX_TITLE_CHARACTERS = 60
ARROW = 0.06  # of the picture's width
LINE_COLOUR = "#ffe14d"
ZONE_COLOUR = "#4de1ff"
HEADINGS_DEG = {"right": 0, "up": 90, "left": 180, "down": 270}
_OUTLINED = [patheffects.withStroke(linewidth=3, foreground="black")]


def draw_paths(index: Index, areas: Sequence[Area] = (), where: str | None = None) -> bytes:
    """Draws the paths of objects' feet on each camera's picture, with a grid to read coordinates from.

    Args:
        index: The index.
        areas: Lines and zones to draw too. If each belongs to a camera, only those cameras are drawn.
        where: A condition on `findings`, as in a count.

    Returns:
        A PNG file, with a panel for each view of each camera.

    Example:
        Path("paths.png").write_bytes(draw_paths(index, where="camera = 'gate'"))
    """
    cameras = {area.camera for area in areas}
    is_for_all = not cameras or EVERY_CAMERA in cameras
    samples = sample_tracks(index, where, None if is_for_all else cameras, MAX_PANELS)
    if not samples:
        raise UsageError("There is no footage to draw paths on. Check the condition and the cameras' names.")
    videos = index.videos_by_id(sample.site.video_id for sample in samples)

    n_columns = 1 if len(samples) < 4 else 2
    n_rows = math.ceil(len(samples) / n_columns)
    width, height = np.max([_inches(video) for video in videos.values()], axis=0)
    picture = BytesIO()
    with _plain_text():
        figure = Figure(figsize=(n_columns * (width + 0.6), n_rows * (height + 0.7) + 0.4), layout="constrained")
        for number, sample in enumerate(samples, start=1):
            axes = figure.add_subplot(n_rows, n_columns, number)
            _draw_backdrop(axes, index, videos[sample.site.video_id])
            _draw_tracks(axes, sample)
            _draw_areas(axes, [area for area in areas if area.applies_to(sample.site.camera)], sample.site.camera)
        handles = [
            Line2D([], [], color=tuple(_colour(angle)), label=f"going {way}") for way, angle in HEADINGS_DEG.items()
        ]
        figure.legend(handles=handles, loc="outside lower center", ncols=len(handles), frameon=False)
        figure.savefig(picture, format="png", dpi=DPI)
    return picture.getvalue()


def draw_layout(index: Index, video: Row, camera: str, areas: Sequence[Area]) -> bytes:
    """Returns a JPEG of a camera's areas on the scene of one of its videos."""
    picture = BytesIO()
    with _plain_text():
        figure = Figure(figsize=_inches(video))
        axes = figure.add_axes((0, 0, 1, 1))
        axes.set_axis_off()
        _draw_backdrop(axes, index, video)
        _draw_areas(axes, areas, camera)
        figure.savefig(picture, format="jpeg", dpi=DPI, pil_kwargs={"quality": 88})
    return picture.getvalue()


@contextmanager
def _plain_text() -> Iterator[None]:
    """Names are text, not formulas. One in a script that the font lacks is no reason to stop."""
    with rc_context({"text.parse_math": False}), warnings.catch_warnings(action="ignore"):
        yield


def _inches(video: Row) -> tuple[float, float]:
    scale = PANEL_INCHES / max(video["width"], video["height"])
    return scale * video["width"], scale * video["height"]


def _draw_backdrop(axes: Axes, index: Index, video: Row) -> None:
    """Makes the axes' coordinates shares of the picture."""
    axes.imshow(backdrop(index, video), extent=(0, 1, 1, 0), aspect=video["height"] / video["width"])
    axes.set(xlim=(0, 1), ylim=(1, 0))


def _colour(heading_deg: float | np.ndarray) -> np.ndarray:
    return np.asarray(colormaps["hsv"](heading_deg % 360 / 360))


def _draw_tracks(axes: Axes, sample: SiteTracks) -> None:
    """Colours each step of a path by the way in which it goes."""
    steps = [np.zeros((0, 2, 2))]
    headings_deg = [np.zeros(0)]
    for path in sample.paths.values():
        steps.append(np.stack([path[:-1], path[1:]], axis=1))
        # One step is mostly the jitter of a box, so the way is taken over a few.
        places = np.arange(len(path) - 1)
        right, down = (path[(places + 4).clip(max=len(path) - 1)] - path[(places - 3).clip(0)]).T
        headings_deg.append(np.degrees(np.arctan2(-down * float(axes.get_aspect()), right)))
    colours = _colour(np.concatenate(headings_deg))
    axes.add_collection(LineCollection(list(np.concatenate(steps)), colors=colours, linewidths=1, alpha=0.7))

    ticks = np.linspace(0, 1, 11)
    axes.set(xticks=ticks, yticks=ticks)
    axes.grid(color="white", alpha=0.35, linewidth=0.6)
    name = sample.site.name
    if len(name) > MAX_TITLE_CHARACTERS:
        name = "…" + name[-MAX_TITLE_CHARACTERS:]
    shown = f"{len(sample.paths):,} of " if len(sample.paths) < sample.n_tracks else ""
    axes.set_title(f"{name}: {shown}{sample.n_tracks:,} tracks", loc="left")


def _draw_areas(axes: Axes, areas: Sequence[Area], camera: str) -> None:
    ground = areas[0].setup_of(camera).ground if areas else None
    if ground:
        _draw_ground(axes, ground)
    for area in areas:
        if area.kind == LINE:
            _draw_line(axes, area)
        else:
            axes.add_patch(Polygon(area.points, facecolor=(ZONE_COLOUR, 0.15), edgecolor=ZONE_COLOUR, linewidth=2))
            _write(axes, area.points.mean(axis=0), area.name, ZONE_COLOUR, size=12)


def _draw_ground(axes: Axes, ground: Ground) -> None:
    axes.add_patch(Polygon(ground.outline, fill=False, edgecolor="white", linestyle="--"))
    axes.plot(*ground.points[:, :2].T, "o", color="white", markeredgecolor="black")


def _draw_line(axes: Axes, line: Area) -> None:
    """Draws a line with its name, and an arrow with a name for each direction."""
    axes.plot(*line.points.T, color=LINE_COLOUR, linewidth=2.5, path_effects=[patheffects.withStroke(linewidth=4.5)])
    start, end = line.points
    _write(axes, (start + end) / 2, line.name, LINE_COLOUR, size=12)

    # The arrows are at right angles to the line on the page, where a share of the height is not one of the width.
    to_page = np.array([1, float(axes.get_aspect())])
    along_x, along_y = (end - start) * to_page
    to_right_hand = np.array([-along_y, along_x]) / math.hypot(along_x, along_y) * ARROW / to_page
    for name, position, arrow in zip(line.directions, (0.2, 0.8), (to_right_hand, -to_right_hand), strict=True):
        foot = start + position * (end - start)
        style = {"arrowstyle": "-|>", "color": LINE_COLOUR, "linewidth": 1.5, "path_effects": _OUTLINED}
        axes.annotate("", tuple(foot + arrow), tuple(foot), arrowprops=style, annotation_clip=False).set_in_layout(
            False
        )
        # The name starts at the tip, whichever way the arrow points.
        across, down = np.round(arrow * to_page / ARROW).astype(int)
        anchor = {"ha": ("center", "left", "right")[across], "va": ("center", "top", "bottom")[down]}
        _write(axes, foot + arrow, name, "white", size=10, **anchor)


def _write(
    axes: Axes, xy: np.ndarray, text: str, colour: str, size: int, ha: str = "center", va: str = "center"
) -> None:
    x, y = xy.clip(0.03, 0.97)
    label = axes.text(x, y, text, color=colour, size=size, weight="bold", ha=ha, va=va)
    label.set(path_effects=_OUTLINED, in_layout=False)
