"""The commands that train and measure models, and build banks."""

from typing import Annotated, Any

import typer

from pipelines.cli.options import (
    AsJson,
    Assignments,
    Config,
    DataSet,
    Overwrite,
    Preset,
    Tables,
    TestSplit,
    Verbose,
    lasting,
    overrides_of,
    show,
)
from tcam.errors import UsageError

SCORES = ("_iou", "_rank", "accuracy")  # the ends of the names of the figures that sum up a training run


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
    """Train Motion Field Attention, or teach it your own actions with actions:PATH."""
    overrides = overrides_of(preset, config, assignments)

    from pipelines.runs.training.train import Request, train

    request = Request(
        dataset=dataset, run=lasting(run), overrides=overrides, split=split, tables=lasting(tables), verbose=verbose
    )
    show(train(request), as_json, _print_training)


def _print_training(result: dict[str, Any]) -> None:
    scores = [f"{name} {value:.3f}" for name, value in result["validation"].items() if name.endswith(SCORES)]
    print(f"On held-out clips, at step {result['best_step']} of {result['steps']}: {', '.join(scores)}")
    print(f"Model: {result['model']}")


def evaluate(
    dataset: DataSet,
    split: TestSplit = None,
    model: Annotated[str, typer.Option(help="A model file, a run folder, or `starter`.")] = "starter",
    bank: Annotated[str | None, typer.Option(help="What to discover from, if not the training sentences.")] = None,
    export: Annotated[
        str | None, typer.Option(metavar="DIR", help="Write the predictions, as the benchmark takes them.")
    ] = None,
    where: Annotated[str | None, typer.Option(help="For mot:PATH, the findings to score, if not people.")] = None,
    overwrite: Overwrite = False,
    tables: Tables = None,
    preset: Preset = None,
    config: Config = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Measure grounding, retrieval and discovery on a split, tracking on mot:PATH, or actions on actions:PATH."""
    overrides = overrides_of(preset, config, assignments)

    from pipelines.cli.figures import print_actions, print_evaluation, print_tracking
    from pipelines.runs.evaluate import Request, evaluate
    from tcam.datasets.bank_sources import read_source

    request = Request(
        dataset=dataset,
        overrides=overrides,
        split=split,
        model=model,
        bank=read_source(bank) if bank else None,
        bank_name=bank,
        export=lasting(export),
        tables=lasting(tables),
        verbose=verbose,
    )
    kind = dataset.partition(":")[0]
    if kind == "mot":
        from pipelines.runs.evaluate_tracks import evaluate_tracks

        show(evaluate_tracks(request, where, overwrite), as_json, print_tracking)
    elif where:
        raise UsageError("--where applies only to mot:PATH.")
    elif kind == "actions":
        from pipelines.runs.action_clips import evaluate_actions

        show(evaluate_actions(request), as_json, print_actions)
    else:
        show(evaluate(request), as_json, print_evaluation)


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
    overrides = overrides_of(preset, config, assignments)

    from pipelines.cli.figures import print_ablation
    from pipelines.runs.training.ablate import Ablation

    ablation = Ablation(
        dataset=dataset,
        runs=lasting(runs),
        overrides=overrides,
        split=split,
        sources=sources or (),
        tables=lasting(tables),
        verbose=verbose,
    )
    show(ablation.run(table), as_json, print_ablation)


def bank(
    sources: Annotated[
        list[str],
        typer.Argument(metavar="SOURCE...", help="Text, CSV or JSON files, KIND:PATH, subjects:FILE, or banks."),
    ],
    bank: Annotated[str, typer.Argument(metavar="BANK", help="To write: Parquet for sentences, YAML for subjects.")],
    column: Annotated[str | None, typer.Option(help="The column to take from CSV files.")] = None,
    vary: Annotated[bool, typer.Option("--variations", help="Add reworded and mirrored sentences.")] = False,
    embed: Annotated[bool, typer.Option(help="Store the embeddings, which ties the bank to one encoder.")] = True,
    overwrite: Overwrite = False,
    preset: Preset = None,
    config: Config = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Merge sentences or subjects into a bank, each once."""
    from pipelines.runs.banks import build_bank

    settings = overrides_of(preset, config, assignments).over()
    result = build_bank(sources, lasting(bank), settings, column, vary, embed, overwrite)
    show(result, as_json, _print_bank)


def _print_bank(result: dict[str, Any]) -> None:
    counts = [f"{value:,} {name}" for name, value in result.items() if isinstance(value, int)]
    print(f"Wrote {result['bank']}: {' and '.join(counts)}")
