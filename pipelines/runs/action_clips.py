"""Indexes the clips of `actions:PATH` as any archive, for `tcam evaluate` and `tcam train`."""

import json
import posixpath
from dataclasses import dataclass, replace
from typing import Any

from pipelines.runs import indexing
from pipelines.runs.evaluate import Request
from tcam.config.presets import PRESETS, Overrides
from tcam.datasets.actions import LabelledSpan, read_spans
from tcam.datasets.catalogue import TABLES_FOLDER
from tcam.errors import UsageError
from tcam.evaluation.actions import score_actions
from tcam.index.reader import Index, require_annotated
from tcam.io.storage import absolute, digest, existing, is_folder, replace_bytes
from tcam.models.motion.header import STARTER, ModelFile
from tcam.runs import plan
from tcam.text.actions import accepted_for, action_for
from tcam.text.bank import Action, Bank, built_in_bank, dump_bank
from tcam.types import Row


@dataclass(frozen=True)
class ActionClips:
    root: str
    spans: list[LabelledSpan]
    tables: str

    @classmethod
    def read(cls, dataset: str, split: str, tables: str | None) -> "ActionClips":
        if not (path := dataset.partition(":")[2]):
            raise UsageError("Name the folder of the clips, as in actions:clips.")
        folder = root if is_folder(root := existing(path, "folder")) else posixpath.dirname(root)
        return cls(root, read_spans(root, split), absolute(tables or f"{folder}/{TABLES_FOLDER}"))

    def actions(self, bank: Bank) -> dict[str, Action]:
        """By label."""
        return {label: action_for(label, bank) for label in sorted({span.label for span in self.spans})}

    def indexed(self, overrides: Overrides, model: ModelFile, bank: Bank, verbose: bool) -> tuple[Index, list[Row]]:
        """With the rows of these clips. All action models share an index, so that each only relabels it."""
        finder = STARTER if model.is_of_actions else model.name
        key = [overrides.over(PRESETS["light"]).extraction, finder]
        index, uris = Index(f"{self.tables}/{digest(json.dumps(key).encode())}"), {span.uri for span in self.spans}
        replace_bytes(listed := f"{index.root}.txt", "\n".join(sorted(uris)).encode())
        replace_bytes(written := f"{index.root}.yaml", dump_bank(bank))
        overrides = replace(overrides, preset=overrides.preset or "light")
        run = plan.Request(index=index.root, videos=listed, replaces=True, overrides=overrides, verbose=verbose)
        indexing.run(replace(run, model=model.name, bank=written))
        videos = [video for video in index.videos() if video["uri"] in uris]
        for video in videos:
            require_annotated(video)
        return index, videos


def evaluate_actions(request: Request) -> dict[str, Any]:
    """A label that the bank has no word for is added to it, as a user would."""
    clips = ActionClips.read(request.dataset, request.split or "test", request.tables)
    model, bank = ModelFile.at(request.model or STARTER), request.bank or built_in_bank()
    if request.export or not isinstance(bank, Bank):
        raise UsageError("actions:PATH takes no --export, and only a factored --bank.")
    actions = clips.actions(bank)
    accepted = {label: accepted_for(action, bank) for label, action in actions.items()}
    bank = bank.with_actions([actions[label] for label, texts in accepted.items() if len(texts) == 1])
    index, _ = clips.indexed(request.overrides, model, bank, request.verbose)
    return {"dataset": f"actions:{clips.root}", "model": model.name} | score_actions(index, clips.spans, accepted)
