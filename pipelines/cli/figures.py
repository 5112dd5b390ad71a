"""Prints the figures of an evaluation, and the tables of an ablation."""

from typing import Any

from rich.console import Console
from rich.table import Table

from pipelines.terminal import results
from tcam.evaluation.metrics.retrieval import RANKS

GROUNDING = ("J", "F", "JF", "pick", "pick_chance", "m_vIoU", "m_tIoU", "vIoU@0.3", "vIoU@0.5")
DISCOVERY = ("coverage", "precision", "coverage_exact", "precision_exact", "precision_grounded", "diversity", "count")


def print_evaluation(result: dict[str, Any]) -> None:
    heading = "{dataset}, split {split}: {videos} videos and {expressions} expressions. Model: {model}"
    _console().print(heading.format_map(result), soft_wrap=True)
    names = [name for name in GROUNDING if result.get(name) is not None]
    if names:
        values = [result[name] for name in names]
        _print_table(["Grounding", *names], [["given the sentence", *values]])
    _print_retrieval(result)
    if "random" in result:
        rows = [[name, result.get(name), result["random"].get(name)] for name in DISCOVERY]
        _print_table(["Discovery", "model", "random"], rows)
    if result["export"]:
        _console().print(f"\nPredictions: {result['export']}", soft_wrap=True)


def _print_retrieval(result: dict[str, Any]) -> None:
    names = []
    for direction in ("T2V", "V2T"):
        names += [f"{direction}_R@{rank}" for rank in RANKS]
    query_free = [result[name] for name in names]
    with_query = [result[f"{name}_with_query"] for name in names]
    _print_table(["Retrieval", *names], [["query-free", *query_free], ["with query", *with_query]])


def print_tracking(result: dict[str, Any]) -> None:
    _console().print("{dataset}, findings where {where}".format_map(result), soft_wrap=True)
    combined = result | {"sequence": "combined"}
    _print_records([*result["sequences"], combined])
    if result["export"]:
        _console().print(f"\nPredictions: {result['export']}", soft_wrap=True)


def print_actions(result: dict[str, Any]) -> None:
    _console().print("{dataset}: {clips} clips. Model: {model}".format_map(result), soft_wrap=True)
    combined = result | {"action": "all", "AP": result["mAP"]}
    _print_records([*result["actions"], combined])
    _console().print("\nAccuracy {accuracy:.1f}%, mean average precision {mAP:.1f}%".format_map(result))


def print_ablation(table: dict[str, Any]) -> None:
    simulated = " (simulated)" if table["dataset"].startswith("rendered") else ""
    _console().print(
        f"\nTable {table['table']}. {table['title']}: {table['dataset']}{simulated}, split {table['split']}"
    )
    names = list(table["rows"][0]["measured"])
    lines = []
    for row in table["rows"]:
        lines.append([row["row"], *row["measured"].values()])
        if row["reported"]:
            reported = [row["reported"].get(name) for name in names]
            lines.append(["  as the authors report", *reported])
    _print_table(["", *names], lines)


def _console() -> Console:
    console = results()
    console.width = max(120, Console().width)  # wide tables must not wrap
    return console


def _print_records(records: list[dict[str, Any]]) -> None:
    """Prints a table with the columns of the first record."""
    names = list(records[0])
    rows = []
    for record in records:
        rows.append([record.get(name) for name in names])
    _print_table(names, rows)


def _print_table(header: list[str], rows: list[list[Any]]) -> None:
    table = Table(*header, box=None, pad_edge=False)
    for column in table.columns[1:]:
        column.justify = "right"
    for row in rows:
        cells = [_cell(value, name) for value, name in zip(row, header, strict=True)]
        table.add_row(*cells)
    _console().print("", table, soft_wrap=False)


def _cell(value: Any, column: str) -> str:
    if isinstance(value, float):
        return f"{value:.2f}x" if column == "time" else f"{value:.1f}"
    return "-" if value is None else str(value)
