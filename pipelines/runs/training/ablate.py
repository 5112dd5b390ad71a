"""Rebuilds tables of the paper: trains the models that their rows need, and evaluates each row."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pipelines.runs import evaluate
from pipelines.runs.executors.cluster import ray_session
from pipelines.runs.training import train
from pipelines.terminal import console
from tcam.config.presets import Overrides
from tcam.datasets.bank_sources import read_source
from tcam.datasets.catalogue import RENDERED, SIMULATED, open_data_set
from tcam.errors import UsageError
from tcam.evaluation.paper import TABLES, TIME, TUBES, Row, Table
from tcam.text.merging import Source, merge_sentences


@dataclass(frozen=True, kw_only=True)
class Ablation:
    dataset: str
    runs: str
    overrides: Overrides
    split: str | None = None
    sources: Sequence[str] = ()  # that Table 7 adds to the bank, in turn
    tables: str | None = None
    verbose: bool = False
    _results: dict[tuple[object, ...], dict[str, Any]] = field(default_factory=dict)

    def run(self, numbers: str) -> list[dict[str, Any]]:
        chosen = list(TABLES) if numbers == "all" else [number.strip() for number in numbers.split(",")]
        if unknown := [number for number in chosen if number not in TABLES]:
            raise UsageError(f"There is no table {unknown[0]!r}. Choose from 1 to 8, as in 5 or 2,6, or `all`.")
        if len(self.sources) > 2:
            raise UsageError("Table 7 adds two sources. Merge the others with `tcam bank`.")
        if self.dataset == SIMULATED:  # only the drawn clips can be evaluated
            return replace(self, dataset=RENDERED).run(numbers)
        self._training(self.overrides, "").resolve()
        extra = [read_source(source) for source in self.sources]
        with ray_session(self.verbose):
            return [self._table(number, extra) for number in chosen]

    def _table(self, number: str, extra: list[Source]) -> dict[str, Any]:
        table, kind = TABLES[number], open_data_set(self.dataset, self.tables).kind
        rows = [row for row in table.rows if row.varied or row.more_sources <= len(extra)]
        results = [self._result(row, extra) for row in rows]
        if number == "3" and "m_vIoU" in results[0]:
            table, rows = TUBES, list(TUBES.rows)
        lines = []
        for row, result in zip(rows, results, strict=True):
            figures = result | {TIME: round(result["model_seconds"] / results[table.baseline]["model_seconds"], 2)}
            added = row.more_sources and not row.varied
            lines.append(
                {
                    "row": f"+ {self.sources[row.more_sources - 1]}" if added else row.name,
                    "setting": row.setting,
                    "model": result["model"],
                    "measured": {name: figures.get(name + row.suffix) for name in _columns(table, result)},
                    "reported": dict(zip(table.columns, row.reported, strict=True))
                    if kind.startswith(table.reported_on)
                    else None,
                }
            )
        return {"table": int(number), "title": table.title, "rows": lines} | {
            key: results[0][key] for key in ("dataset", "split")
        }

    def _result(self, row: Row, extra: list[Source]) -> dict[str, Any]:
        overrides = replace(self.overrides, assignments=[*self.overrides.assignments, *filter(None, [row.setting])])
        settings, usual = (self._training(each, "").resolve()[1] for each in (overrides, self.overrides))
        key = settings, min(row.more_sources, len(extra)), row.varied
        if key not in self._results:
            console.print(f"Row: {row.name}")
            trained_as = row.training if settings != usual else None
            request = self._training(overrides if trained_as else self.overrides, trained_as or "full")
            model = train.train(request)["model"]
            bank = None
            if row.more_sources:
                bank = merge_sentences([read_source(self.dataset), *extra[: row.more_sources]], row.varied)
            self._results[key] = evaluate.evaluate(
                evaluate.Request(
                    dataset=self.dataset,
                    overrides=overrides,
                    split=self.split,
                    model=model,
                    bank=bank,
                    tables=self.tables,
                )
            )
        return self._results[key]

    def _training(self, overrides: Overrides, folder: str) -> train.Request:
        return train.Request(dataset=self.dataset, run=f"{self.runs}/{folder}", overrides=overrides, tables=self.tables)


def _columns(table: Table, result: dict[str, Any]) -> list[str]:
    """The paper's, with those that the labels of this data set allow beside J&F."""
    return [*table.columns, *(name for name in ("m_vIoU", "pick") if name in result and "JF" in table.columns)]
