"""How well search finds a clip: `python -m benchmarks.search INDEX DAVIS_FOLDER`. findings.py describes both."""

import json
import sys
from pathlib import Path

import pandas as pd

import tcam

COPIES = "regexp_matches(path, '--(mirror|reverse)')"


def ranked_clips(index: tcam.Index, text: str, where: str | None = None) -> list[str]:
    """Returns the names of the clips, in the order of their best hits."""
    hits = index.search(text, limit=1000, where=where)
    return list(dict.fromkeys(Path(uri).stem for uri in hits.uri))


def main(index: tcam.Index, labels: dict[str, dict]) -> None:
    found = 0
    beats_mirror = []
    for name, label in labels.items():
        text = label["expressions"][0]["text"]
        clips = ranked_clips(index, text, f"NOT {COPIES}")
        if clips[0] == name:
            found += 1
        else:
            print(f"{text!r} finds {clips[0]} before {name}")
        if label["direction"]:
            clips = ranked_clips(index, f"{label['subjects'][0]} moving {label['direction']}")
            beats_mirror.append(clips.index(name) < clips.index(f"{name}--mirror"))
    print(f"a clip's first expression finds it first: {found} of {len(labels)}")
    print(f"its subject and direction rank it above its mirror image: {sum(beats_mirror)} of {len(beats_mirror)}")


def present_or_absent(index: tcam.Index) -> None:
    """Measures how often a score over 0.5 means that the query is in the archive.

    Each query names the clips that show it, by a model's labels. Every third was held out from the calibration.
    """
    queries = pd.read_csv(Path(__file__).with_name("queries.csv"), keep_default_na=False)
    for row, (text, clips) in enumerate(zip(queries.text, queries.clips.str.split(), strict=True)):
        hits = index.search(text, limit=1000)
        names = hits.uri.map(lambda uri: Path(uri).stem)
        # A query that no clip shows is scored on all of them, apart from their mirrored and reversed copies.
        is_scored = names.isin(clips) if clips else ~names.str.contains("--")
        best = hits.score[is_scored].to_numpy().max(initial=0)
        queries.loc[row, "score"] = float(best)
        queries.loc[row, "right"] = float((best > 0.5) == bool(clips))
    queries = queries.assign(present=queries.clips != "", held_out=queries.index % 3 == 2)
    print(queries.query("right == 0")[["text", "present", "score"]].to_string())
    print(queries.pivot_table("right", "present", "held_out", margins=True).round(3))


if __name__ == "__main__":
    main(tcam.open_index(sys.argv[1]), json.loads((Path(sys.argv[2]) / "labels.json").read_text()))
    present_or_absent(tcam.open_index(sys.argv[1]))
