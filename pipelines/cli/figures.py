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
    if names := [name for name in GROUNDING if result.get(name) is not None]:
        _print(["Grounding", *names], [["given the sentence", *(result[name] for name in names)]])
    names = [f"{direction}_R@{k}" for direction in ("T2V", "V2T") for k in RANKS]
    ways = {"query-free": "", "with query": "_with_query"}
    _print(["Retrieval", *names], [[way, *(result[name + suffix] for name in names)] for way, suffix in ways.items()])
    if "random" in result:
        _print(
            ["Discovery", "model", "random"],
            [[name, result.get(name), result["random"].get(name)] for name in DISCOVERY],
        )
    if result["export"]:
        _console().print(f"\nPredictions: {result['export']}", soft_wrap=True)


def print_tracking(result: dict[str, Any]) -> None:
    _console().print("{dataset}, findings where {where}".format_map(result), soft_wrap=True)
    names, combined = list(result["sequences"][0]), result | {"sequence": "combined"}
    _print(names, [[row.get(name) for name in names] for row in (*result["sequences"], combined)])
    if result["export"]:
        _console().print(f"\nPredictions: {result['export']}", soft_wrap=True)


def print_actions(result: dict[str, Any]) -> None:
    _console().print("{dataset}: {clips} clips. Model: {model}".format_map(result), soft_wrap=True)
    names, combined = list(result["actions"][0]), result | {"action": "all", "AP": result["mAP"]}
    _print(names, [[row[name] for name in names] for row in (*result["actions"], combined)])
    _console().print("\nAccuracy {accuracy:.1f}%, mean average precision {mAP:.1f}%".format_map(result))


def print_ablation(table: dict[str, Any]) -> None:
    simulated = " (simulated)" if table["dataset"].startswith("rendered") else ""
    _console().print(
        f"\nTable {table['table']}. {table['title']}: {table['dataset']}{simulated}, split {table['split']}"
    )
    names, lines = list(table["rows"][0]["measured"]), []
    for row in table["rows"]:
        lines.append([row["row"], *row["measured"].values()])
        if row["reported"]:
            lines.append(["  as the authors report", *(row["reported"].get(name) for name in names)])
    _print(["", *names], lines)


def _console() -> Console:
    (console := results()).width = max(120, Console().width)  # wide tables must not wrap
    return console


def _print(header: list[str], rows: list[list[Any]]) -> None:
    table = Table(*header, box=None, pad_edge=False)
    for column in table.columns[1:]:
        column.justify = "right"
    for row in rows:
        table.add_row(*(_cell(value, name) for value, name in zip(row, header, strict=True)))
    _console().print("", table, soft_wrap=False)


def _cell(value: Any, column: str) -> str:
    if isinstance(value, float):
        return f"{value:.2f}x" if column == "time" else f"{value:.1f}"
    return "-" if value is None else str(value)
