"""Rebuilds tables of the paper: trains the models that their rows need, and evaluates each row."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pipelines.runs import evaluate
from pipelines.runs.executors.cluster import ray_session
from pipelines.runs.training import train
from pipelines.terminal import console
from tcam.config.presets import Overrides
from tcam.config.settings import Settings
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
    sources: Sequence[str] = ()  # Table 7 adds these to the bank, one after the other
    tables: str | None = None
    verbose: bool = False
    _results: dict[tuple[object, ...], dict[str, Any]] = field(default_factory=dict)

    def run(self, numbers: str) -> list[dict[str, Any]]:
        """Returns the tables that `numbers` names, as in "5", "2,6" or "all"."""
        chosen = list(TABLES) if numbers == "all" else [number.strip() for number in numbers.split(",")]
        for number in chosen:
            if number not in TABLES:
                raise UsageError(f"There is no table {number!r}. Choose from 1 to 8, as in 5 or 2,6, or `all`.")
        if len(self.sources) > 2:
            raise UsageError("Table 7 adds two sources. Merge the others with `tcam bank`.")
        if self.dataset == SIMULATED:  # only the drawn clips can be evaluated
            return replace(self, dataset=RENDERED).run(numbers)
        self._settings(self.overrides)  # a mistake shows before Ray starts
        extra_sources = [read_source(source) for source in self.sources]
        with ray_session(self.verbose):
            return [self._table(number, extra_sources) for number in chosen]

    def _table(self, number: str, extra_sources: list[Source]) -> dict[str, Any]:
        table = TABLES[number]
        kind = open_data_set(self.dataset, self.tables).kind
        rows = [row for row in table.rows if row.varied or row.more_sources <= len(extra_sources)]
        results = [self._result(row, extra_sources) for row in rows]
        if number == "3" and "m_vIoU" in results[0]:
            # The data set has boxes and no masks.
            table = TUBES
            rows = list(TUBES.rows)

        baseline_s = results[table.baseline]["model_seconds"]
        lines = []
        for row, result in zip(rows, results, strict=True):
            figures = result | {TIME: round(result["model_seconds"] / baseline_s, 2)}
            reported = None
            if kind.startswith(table.reported_on):
                reported = dict(zip(table.columns, row.reported, strict=True))
            line = {
                "row": self._row_name(row),
                "setting": row.setting,
                "model": result["model"],
                "measured": {name: figures.get(name + row.suffix) for name in _columns(table, result)},
                "reported": reported,
            }
            lines.append(line)
        return {
            "table": int(number),
            "title": table.title,
            "rows": lines,
            "dataset": results[0]["dataset"],
            "split": results[0]["split"],
        }

    def _row_name(self, row: Row) -> str:
        """Returns the paper's name for a row, unless the row adds one of the user's sources."""
        if row.more_sources and not row.varied:
            return f"+ {self.sources[row.more_sources - 1]}"
        return row.name

    def _result(self, row: Row, extra_sources: list[Source]) -> dict[str, Any]:
        """Returns the evaluation of a row. Rows with the same settings and bank share one."""
        assignments = list(self.overrides.assignments)
        if row.setting:
            assignments.append(row.setting)
        overrides = replace(self.overrides, assignments=assignments)
        settings = self._settings(overrides)
        usual_settings = self._settings(self.overrides)
        key = (settings, min(row.more_sources, len(extra_sources)), row.varied)
        if key in self._results:
            return self._results[key]

        console.print(f"Row: {row.name}")
        if row.training and settings != usual_settings:
            training = self._training(overrides, folder=row.training)
        else:
            training = self._training(self.overrides, folder="full")
        model = train.train(training)["model"]
        bank = None
        if row.more_sources:
            bank = merge_sentences([read_source(self.dataset), *extra_sources[: row.more_sources]], row.varied)
        request = evaluate.Request(
            dataset=self.dataset, overrides=overrides, split=self.split, model=model, bank=bank, tables=self.tables
        )
        self._results[key] = evaluate.evaluate(request)
        return self._results[key]

    def _settings(self, overrides: Overrides) -> Settings:
        _, settings = self._training(overrides, folder="").resolve()
        return settings

    def _training(self, overrides: Overrides, folder: str) -> train.Request:
        return train.Request(dataset=self.dataset, run=f"{self.runs}/{folder}", overrides=overrides, tables=self.tables)


def _columns(table: Table, result: dict[str, Any]) -> list[str]:
    """Returns the paper's columns. A table with J&F also gets the other grounding figures that the labels allow."""
    columns = list(table.columns)
    if "JF" in table.columns:
        columns += [name for name in ("m_vIoU", "pick") if name in result]
    return columns
