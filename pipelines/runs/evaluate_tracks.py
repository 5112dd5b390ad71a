"""What `tcam evaluate mot:PATH` does: index the sequences as any archive, and score the exported tracks."""

import json
from dataclasses import replace
from typing import Any

from pipelines.runs import indexing
from pipelines.runs.evaluate import Request
from tcam.config.presets import PRESETS
from tcam.datasets.catalogue import TABLES_FOLDER
from tcam.datasets.mot import read_sequences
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


def evaluate_tracks(request: Request, where: str | None, overwrite: bool = False) -> dict[str, Any]:
    require_trackeval()
    if not (path := request.dataset.partition(":")[2]):
        raise UsageError("Name the folder of the sequences, as in mot:MOT17/train.")
    sequences = read_sequences(root := existing(path, "folder"), request.split)
    files = {each.name: f"{request.export}/{each.name}.txt" for each in sequences if request.export}
    outputs = Outputs(overwrite)
    outputs.require_free(list(files.values()))
    tables, found = absolute(request.tables or f"{root}/{TABLES_FOLDER}"), {}
    for fps in sorted({sequence.fps for sequence in sequences}):  # an index has one frame rate for its folders
        alike = {sequence.frames: sequence for sequence in sequences if sequence.fps == fps}
        overrides = replace(request.overrides, assignments=[*request.overrides.assignments, f"folder_fps={fps}"])
        key = [overrides.over(PRESETS["light"]).stored, request.model or STARTER, request.bank_name]
        index = Index(f"{tables}/{digest(json.dumps(key).encode())}")
        replace_bytes(listed := f"{index.root}.txt", "\n".join(alike).encode())
        overrides = replace(overrides, preset=overrides.preset or "light")
        run = plan.Request(index=index.root, videos=listed, replaces=True, overrides=overrides, verbose=request.verbose)
        indexing.run(replace(run, model=request.model or STARTER, bank=request.bank_name))
        selection = Selection.of(index, where or PEDESTRIANS)
        findings = {video["uri"]: own for video, own in selection.by_video()}
        videos = {video["uri"]: video for video in selection.archive}
        for uri, sequence in alike.items():
            if uri not in videos:
                raise TcamError(f"{uri} could not be read. `tcam status {index.root}` says why.")
            require_annotated(video := videos[uri])
            found[sequence.name] = sequence, video["n_frames"], mot_text(index, video, findings.get(uri, []))
        selection.require_current()
    with outputs:
        for name, uri in files.items():
            outputs.write(uri, found[name][-1].encode())
        if where and not any(lines for _, _, lines in found.values()):
            outputs.require_earlier_files_kept()
    scores = score_tracks([found[sequence.name] for sequence in sequences], pedestrians=where is None)
    return {"dataset": f"mot:{root}", "where": where or PEDESTRIANS, "export": request.export} | scores
