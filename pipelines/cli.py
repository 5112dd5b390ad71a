"""The `tcam` command. Heavy imports wait until a command needs them."""

import json
import sys
import traceback
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from pipelines.terminal import console, show_warnings
from tcam.credentials import redacted
from tcam.errors import TcamError, UsageError

if TYPE_CHECKING:
    from tcam.presets import Asked

SCORES = ("_iou", "_rank")  # the ends of the names of the figures that sum up a training run

Location = TypeVar("Location", str, str | None)

app = typer.Typer(
    help="Track and Caption Any Motion: tables of what moves in a video archive, how, when and where.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Videos = Annotated[str, typer.Argument(metavar="VIDEOS", help="A file, folder, glob, or list in text, CSV or Parquet.")]
IndexPath = Annotated[str, typer.Argument(metavar="INDEX", help="The index folder, local or s3://.")]
Model = Annotated[str | None, typer.Option(help="A model file, a run folder, or `starter`. The index remembers it.")]
Bank = Annotated[str | None, typer.Option(help="A bank, a list of sentences, or `built-in`. The index remembers it.")]
DataSet = Annotated[
    str, typer.Argument(metavar="DATASET", help="`simulated`, `rendered`, or KIND:PATH as in mevis:data.")
]
TestSplit = Annotated[str | None, typer.Option(help="The split to evaluate on, if not the data set's usual one.")]
Tables = Annotated[str | None, typer.Option(metavar="DIR", help="Where to keep what is extracted from the data set.")]
Preset = Annotated[str | None, typer.Option(help="Settings to start from: light, full or paper.")]
Config = Annotated[str | None, typer.Option(help="A YAML file of settings.")]
Assignments = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="One setting; repeatable.")]
RetryFailed = Annotated[bool, typer.Option("--retry-failed", help="Try failed videos again, changed or not.")]
Prune = Annotated[bool, typer.Option("--prune", help="Drop the rows of videos that have left the archive.")]
Reextract = Annotated[bool, typer.Option("--reextract", help="Allow new extraction settings, which drop all rows.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would be done, and change nothing.")]
Limit = Annotated[int | None, typer.Option(min=1, metavar="N", help="Take on only the N newest videos that need work.")]
MaxHours = Annotated[float | None, typer.Option(metavar="H", help="Publish what is done by then, and end.")]
Strict = Annotated[bool, typer.Option("--strict", help="Exit with 1 if any video failed or was postponed.")]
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
    prune: Prune = False,
    reextract: Reextract = False,
    dry_run: DryRun = False,
    limit: Limit = None,
    max_hours: MaxHours = None,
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
    prune: Prune = False,
    reextract: Reextract = False,
    dry_run: DryRun = False,
    limit: Limit = None,
    max_hours: MaxHours = None,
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
    dry_run: DryRun = False,
    limit: Limit = None,
    max_hours: MaxHours = None,
    strict: Strict = False,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Find and caption the movers in an extracted index, without decoding again."""
    _update_index(**locals())


def _update_index(index: str, strict: bool, as_json: bool, **options: Any) -> None:
    from pipelines.indexing import run
    from pipelines.summary import print_plan, print_summary
    from pipelines.survey import Request

    if (hours := options["max_hours"]) is not None and not hours > 0:
        raise UsageError(f"--max-hours must be above 0, not {hours:g}.")
    asked = _asked(*(options.pop(name) for name in ("preset", "config", "assignments")))
    summary = run(Request(index=_lasting(index), asked=asked, **options))
    _show(summary, as_json, print_plan if options["dry_run"] else print_summary)
    if options["dry_run"]:
        return
    if not (summary["ok"] or summary["left"]):
        raise TcamError("No video could be indexed.")
    if strict and (summary["failed"] or summary["postponed"]):
        raise typer.Exit(1)


@app.command()
def status(index: IndexPath, as_json: AsJson = False, verbose: Verbose = False) -> None:
    """Show an index's counts, its failures by reason, its last runs and its settings."""
    from pipelines.status import print_status, status_of
    from tcam.tables.index import Index

    _show(status_of(Index(_reached(index))), as_json, print_status)


@app.command()
def train(
    dataset: DataSet = "simulated",
    run: Annotated[
        str, typer.Argument(metavar="RUN", help="The folder of the model and its log. An unfinished run goes on.")
    ] = "~/tcam/runs/latest",
    split: Annotated[str, typer.Option(help="The split to train on.")] = "train",
    tables: Tables = None,
    preset: Preset = None,
    config: Config = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Train Motion Field Attention."""
    asked = _asked(preset, config, assignments)

    from pipelines.train import Request, train

    result = train(
        Request(dataset=dataset, run=_lasting(run), asked=asked, split=split, tables=_lasting(tables), verbose=verbose)
    )
    scores = ", ".join(f"{name} {value:.3f}" for name, value in result["validation"].items() if name.endswith(SCORES))
    summary = f"On held-out clips, at step {result['best_step']} of {result['steps']}: {scores}"
    print(json.dumps(result) if as_json else f"{summary}\nModel: {result['model']}")


@app.command()
def evaluate(
    dataset: DataSet,
    split: TestSplit = None,
    model: Annotated[str, typer.Option(help="A model file, a run folder, or `starter`.")] = "starter",
    bank: Annotated[str | None, typer.Option(help="What to discover from, if not the training sentences.")] = None,
    export: Annotated[
        str | None, typer.Option(metavar="DIR", help="Write the predictions, as MeViS takes them.")
    ] = None,
    tables: Tables = None,
    preset: Preset = None,
    config: Config = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Measure grounding, retrieval and discovery on a labelled split."""
    asked = _asked(preset, config, assignments)

    from pipelines.evaluate import Request, evaluate
    from pipelines.figures import print_evaluation
    from tcam.discovery.sources import read_source

    request = Request(
        dataset=dataset,
        asked=asked,
        split=split,
        model=model,
        bank=read_source(bank) if bank else None,
        bank_name=bank,
        export=_lasting(export),
        tables=_lasting(tables),
        verbose=verbose,
    )
    _show(evaluate(request), as_json, print_evaluation)


@app.command()
def ablate(
    table: Annotated[str, typer.Argument(metavar="TABLE", help="Of the paper: 1 to 8, several as in 2,5, or `all`.")],
    dataset: DataSet,
    runs: Annotated[str, typer.Argument(metavar="RUNS", help="The folder of the models, which the tables share.")],
    split: TestSplit = None,
    sources: Annotated[
        list[str] | None, typer.Option("--add", metavar="SOURCE", help="Sentences that Table 7 adds; up to twice.")
    ] = None,
    tables: Tables = None,
    preset: Preset = None,
    config: Config = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Train and evaluate the rows of a table of the paper."""
    asked = _asked(preset, config, assignments)

    from pipelines.ablate import Ablation
    from pipelines.figures import print_ablation

    ablation = Ablation(
        dataset=dataset,
        runs=_lasting(runs),
        asked=asked,
        split=split,
        sources=sources or (),
        tables=_lasting(tables),
        verbose=verbose,
    )
    _show(ablation.run(table), as_json, print_ablation)


@app.command()
def bank(
    sources: Annotated[
        list[str],
        typer.Argument(metavar="SOURCE...", help="Text, CSV or JSON files, KIND:PATH, subjects:FILE, or banks."),
    ],
    bank: Annotated[str, typer.Argument(metavar="BANK", help="To write: Parquet for sentences, YAML for subjects.")],
    column: Annotated[str | None, typer.Option(help="The column to take from CSV files.")] = None,
    vary: Annotated[bool, typer.Option("--variations", help="Add reworded and mirrored sentences.")] = False,
    embed: Annotated[bool, typer.Option(help="Store the embeddings, which ties the bank to one encoder.")] = True,
    preset: Preset = None,
    config: Config = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Merge sentences or subjects into a bank, each once."""
    from pipelines.banks import build_bank

    result = build_bank(sources, _lasting(bank), _asked(preset, config, assignments).over(), column, vary, embed)
    counts = " and ".join(f"{value:,} {name}" for name, value in result.items() if isinstance(value, int))
    print(json.dumps(result) if as_json else f"Wrote {result['bank']}: {counts}")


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

    store, target = Index(_reached(index)), absolute(out)
    store.require()
    row = store.find_video(video)
    with progress("Rendering", row["n_frames"] or 0) as advance:
        frames = render_video(store, row, target, advance)
    print(json.dumps({"out": target, "frames": frames}) if as_json else f"Wrote {target}")


def _asked(preset: str | None, config: str | None, assignments: list[str] | None) -> "Asked":
    from tcam.presets import Asked

    asked = Asked(preset, config, assignments or ())
    asked.over()  # a mistake shows at once
    return asked


def _show(result: Any, as_json: bool, print_one: Callable[[Any], None]) -> None:
    if as_json:
        print(json.dumps(result))
        return
    for each in result if isinstance(result, list) else [result]:
        print_one(each)


def _reached(location: str) -> str:
    from tcam.storage import absolute, require_answer

    require_answer(uri := absolute(location))
    return uri


def _lasting(location: Location) -> Location:
    """Ray deletes the working directory that it uploaded for a job, and would take the results with it."""
    if location is None:
        return None
    if "/runtime_resources/working_dir_files/" in (uri := _reached(location)):
        raise UsageError(f"{location} is inside the job's temporary folder. Give an absolute path or a URL.")
    return uri


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    show_warnings()
    try:
        app(arguments, prog_name="tcam")
    except Exception as error:
        if "--verbose" in arguments:
            console.print(redacted(traceback.format_exc()))
        expected = isinstance(error, TcamError | OSError)
        message = str(error) if expected else f"{type(error).__name__}: {error} (--verbose shows more)"
        console.print(f"Error: {redacted(message)}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
