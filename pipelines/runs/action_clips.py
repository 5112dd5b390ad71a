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
    """A data set of labelled actions, and the folder that keeps its indexes."""

    root: str
    spans: list[LabelledSpan]
    tables: str

    @classmethod
    def read(cls, dataset: str, split: str, tables: str | None) -> "ActionClips":
        path = dataset.partition(":")[2]
        if not path:
            raise UsageError("Name the folder of the clips, as in actions:clips.")
        root = existing(path, "folder")
        folder = root if is_folder(root) else posixpath.dirname(root)
        return cls(root, read_spans(root, split), absolute(tables or f"{folder}/{TABLES_FOLDER}"))

    def actions(self, bank: Bank) -> dict[str, Action]:
        """Returns the action that each label stands for."""
        labels = sorted({span.label for span in self.spans})
        return {label: action_for(label, bank) for label in labels}

    def indexed(self, overrides: Overrides, model: ModelFile, bank: Bank, verbose: bool) -> tuple[Index, list[Row]]:
        """Indexes the clips, and returns the index with their rows of `videos`."""
        # All action models share an index, so that each only has to relabel it.
        finder = STARTER if model.is_of_actions else model.name
        key = [overrides.over(PRESETS["light"]).extraction, finder]
        index = Index(f"{self.tables}/{digest(json.dumps(key).encode())}")

        uris = {span.uri for span in self.spans}
        list_uri = f"{index.root}.txt"
        replace_bytes(list_uri, "\n".join(sorted(uris)).encode())
        bank_uri = f"{index.root}.yaml"
        replace_bytes(bank_uri, dump_bank(bank))
        request = plan.Request(
            index=index.root,
            videos=list_uri,
            model=model.name,
            bank=bank_uri,
            replaces=True,
            overrides=replace(overrides, preset=overrides.preset or "light"),
            verbose=verbose,
        )
        indexing.run(request)

        videos = [video for video in index.videos() if video["uri"] in uris]
        for video in videos:
            require_annotated(video)
        return index, videos


def evaluate_actions(request: Request) -> dict[str, Any]:
    """Scores a model on labelled clips. A label that the bank has no word for is added to it, as a user would do."""
    clips = ActionClips.read(request.dataset, request.split or "test", request.tables)
    model = ModelFile.at(request.model or STARTER)
    bank = request.bank or built_in_bank()
    if request.export or not isinstance(bank, Bank):
        raise UsageError("actions:PATH takes no --export, and only a factored --bank.")
    actions = clips.actions(bank)
    accepted = {label: accepted_for(action, bank) for label, action in actions.items()}
    bank = bank.with_actions([actions[label] for label, texts in accepted.items() if len(texts) == 1])
    index, _ = clips.indexed(request.overrides, model, bank, request.verbose)
    return {"dataset": f"actions:{clips.root}", "model": model.name} | score_actions(index, clips.spans, accepted)
