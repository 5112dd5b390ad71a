"""What `tcam evaluate mot:PATH` does: index the sequences as any archive, and score the exported tracks."""

import json
from dataclasses import replace
from typing import Any

from pipelines.runs import indexing
from pipelines.runs.evaluate import Request
from tcam.config.presets import PRESETS
from tcam.datasets.catalogue import TABLES_FOLDER
from tcam.datasets.mot import MotSequence, read_sequences
from tcam.errors import TcamError, UsageError
from tcam.evaluation.tracking import require_trackeval, score_tracks
from tcam.export.mot import mot_text
from tcam.index.reader import Index, require_annotated
from tcam.io.outputs import Outputs
from tcam.io.storage import absolute, digest, existing, replace_bytes
from tcam.models.motion.header import STARTER
from tcam.query.selection import Selection
from tcam.runs import plan

PEDESTRIANS = "category = 'person'"

Tracked = tuple[MotSequence, int, str]  # a sequence, its number of frames, and our tracks as MOTChallenge text


def evaluate_tracks(request: Request, where: str | None, overwrite: bool = False) -> dict[str, Any]:
    """Returns the tracking figures of the findings that meet `where`, or else of the people."""
    require_trackeval()
    path = request.dataset.partition(":")[2]
    if not path:
        raise UsageError("Name the folder of the sequences, as in mot:MOT17/train.")
    root = existing(path, "folder")
    sequences = read_sequences(root, request.split)
    export_uris = {}
    if request.export:
        export_uris = {sequence.name: f"{request.export}/{sequence.name}.txt" for sequence in sequences}
    outputs = Outputs(overwrite)
    outputs.require_free(list(export_uris.values()))

    tables = absolute(request.tables or f"{root}/{TABLES_FOLDER}")
    tracked: dict[str, Tracked] = {}
    # An index has one frame rate for all its folders of pictures, so each rate gets an index of its own.
    for fps in sorted({sequence.fps for sequence in sequences}):
        by_uri = {sequence.frames: sequence for sequence in sequences if sequence.fps == fps}
        index = _index_folders(request, list(by_uri), fps, tables)
        tracked |= _read_tracks(index, by_uri, where or PEDESTRIANS)

    with outputs:
        for name, uri in export_uris.items():
            _, _, text = tracked[name]
            outputs.write(uri, text.encode())
        if where and not any(text for _, _, text in tracked.values()):
            outputs.require_earlier_files_kept()
    scores = score_tracks([tracked[sequence.name] for sequence in sequences], pedestrians=where is None)
    return {"dataset": f"mot:{root}", "where": where or PEDESTRIANS, "export": request.export} | scores


def _index_folders(request: Request, folders: list[str], fps: float, tables: str) -> Index:
    """Indexes folders of pictures, in an index under `tables` that is named after the settings, model and bank."""
    model = request.model or STARTER
    overrides = replace(request.overrides, assignments=[*request.overrides.assignments, f"folder_fps={fps}"])
    key = [overrides.over(PRESETS["light"]).stored, model, request.bank_name]
    index = Index(f"{tables}/{digest(json.dumps(key).encode())}")
    list_uri = f"{index.root}.txt"
    replace_bytes(list_uri, "\n".join(folders).encode())
    run_request = plan.Request(
        index=index.root,
        videos=list_uri,
        model=model,
        bank=request.bank_name,
        replaces=True,
        overrides=replace(overrides, preset=overrides.preset or "light"),
        verbose=request.verbose,
    )
    indexing.run(run_request)
    return index


def _read_tracks(index: Index, sequences: dict[str, MotSequence], where: str) -> dict[str, Tracked]:
    """Takes sequences by their URI, and returns them with their tracks by their name."""
    selection = Selection.of(index, where)
    findings = {video["uri"]: video_findings for video, video_findings in selection.by_video()}
    videos = {video["uri"]: video for video in selection.archive}
    tracked = {}
    for uri, sequence in sequences.items():
        if uri not in videos:
            raise TcamError(f"{uri} could not be read. `tcam status {index.root}` says why.")
        video = videos[uri]
        require_annotated(video)
        text = mot_text(selection, video, findings.get(uri, []))
        tracked[sequence.name] = (sequence, video["n_frames"], text)
    selection.require_current()
    return tracked
