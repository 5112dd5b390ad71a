"""The `tcam` command. Heavy imports wait until a command needs them."""

import json
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from pipelines.terminal import console
from tcam.errors import TcamError, UsageError

app = typer.Typer(
    help="Track and Caption Any Motion: tables of what moves in a video archive, how, when and where.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Videos = Annotated[str, typer.Argument(metavar="VIDEOS", help="A file, folder, glob, or list in text, CSV or Parquet.")]
IndexPath = Annotated[str, typer.Argument(metavar="INDEX", help="The index folder, local or s3://.")]
Model = Annotated[str | None, typer.Option(help="A model file, a run folder, or `starter`. The index remembers it.")]
Bank = Annotated[str | None, typer.Option(help="A bank file, or `built-in`. The index remembers it.")]
Preset = Annotated[str | None, typer.Option(help="Settings to start from: light.")]
Config = Annotated[str | None, typer.Option(help="A YAML file of settings.")]
Assignments = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="One setting; repeatable.")]
RetryFailed = Annotated[bool, typer.Option("--retry-failed", help="Try failed videos again, changed or not.")]
Strict = Annotated[bool, typer.Option("--strict", help="Exit with 1 if any video failed.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as one JSON value.")]
Verbose = Annotated[bool, typer.Option("--verbose", help="Show Ray's logs, and tracebacks.")]


@app.command()
def index(
    videos: Videos,
    index: IndexPath,
    model: Model = None,
    bank: Bank = None,
    preset: Preset = None,
    config: Config = None,
    assignments: Assignments = None,
    retry_failed: RetryFailed = False,
    strict: Strict = False,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Extract, then annotate, the videos that are new or changed."""
    _update_index(**locals())


@app.command()
def extract(
    videos: Videos,
    index: IndexPath,
    preset: Preset = None,
    config: Config = None,
    assignments: Assignments = None,
    retry_failed: RetryFailed = False,
    strict: Strict = False,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Decode videos into the tables of clips, tracks and features."""
    _update_index(**locals(), annotates=False)


@app.command()
def annotate(
    index: IndexPath,
    model: Model = None,
    bank: Bank = None,
    preset: Preset = None,
    config: Config = None,
    assignments: Assignments = None,
    strict: Strict = False,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Find and caption the movers in an extracted index, without decoding again."""
    _update_index(**locals())


def _update_index(index: str, strict: bool, as_json: bool, assignments: list[str] | None, **options: Any) -> None:
    from pipelines.indexing import Request, run
    from pipelines.summary import print_summary

    summary = run(Request(index=_lasting(index), assignments=assignments or (), **options))
    if as_json:
        print(json.dumps(summary))
    else:
        print_summary(summary)
    if not summary["ok"]:
        raise TcamError("No video could be indexed.")
    if strict and summary["failed"]:
        raise typer.Exit(1)


@app.command()
def train(
    dataset: Annotated[str, typer.Argument(metavar="DATASET", help="`simulated`.")],
    run: Annotated[str, typer.Argument(metavar="RUN", help="A new folder for the model and its log, local or s3://.")],
    preset: Preset = None,
    config: Config = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Train Motion Field Attention."""
    from tcam.settings import resolve_settings

    settings = resolve_settings(None, preset, config, assignments or ())

    from pipelines.train import train

    result = train(dataset, _lasting(run), settings, verbose)
    scores = ", ".join(f"{name} {value:.3f}" for name, value in result["validation"].items() if name.endswith("_iou"))
    print(json.dumps(result) if as_json else f"On held-out simulated clips: {scores}\nModel: {result['model']}")


@app.command()
def render(
    index: IndexPath,
    video: Annotated[str, typer.Argument(metavar="VIDEO", help="An id, a URI or a file name.")],
    out: Annotated[str, typer.Argument(metavar="OUT.mp4", help="The file to write.")],
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Draw a video's movers on it: trails, masks and captions."""
    from pipelines.terminal import progress
    from tcam.storage import absolute
    from tcam.tables.index import Index
    from tcam.viz.render import render_video

    store, target = Index(absolute(index)), absolute(out)
    store.require()
    row = store.find_video(video)
    with progress("Rendering", row["n_frames"] or 0) as advance:
        frames = render_video(store, row, target, advance)
    print(json.dumps({"out": target, "frames": frames}) if as_json else f"Wrote {target}")


def _lasting(location: str) -> str:
    """Ray deletes the working directory that it uploaded for a job, and would take the results with it."""
    from tcam.storage import absolute

    if "/runtime_resources/working_dir_files/" in (uri := absolute(location)):
        raise UsageError(f"{location} is inside the job's temporary folder. Give an absolute path or a URL.")
    return uri


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        app(arguments, prog_name="tcam")
    except Exception as error:
        if "--verbose" in arguments:
            console.print_exception()
        expected = isinstance(error, TcamError | OSError)
        console.print(
            f"Error: {error}" if expected else f"Error: {type(error).__name__}: {error} (--verbose shows more)"
        )
        sys.exit(2 if isinstance(error, UsageError) else 1)
