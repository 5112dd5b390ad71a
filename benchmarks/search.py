"""How well search finds a clip: `python -m benchmarks.search INDEX DAVIS_FOLDER`, with those of findings.py."""

import json
import sys
from pathlib import Path

import pandas as pd

import tcam

COPIES = "regexp_matches(path, '--(mirror|reverse)')"


def main(index: tcam.Index, labels: dict[str, dict]) -> None:
    def ranked(text: str, where: str | None = None) -> list[str]:
        return list(dict.fromkeys(Path(uri).stem for uri in index.search(text, limit=1000, where=where).uri))

    found, ways = 0, []
    for name, label in labels.items():
        clips = ranked(text := label["expressions"][0]["text"], f"NOT {COPIES}")
        found += clips[0] == name
        if clips[0] != name:
            print(f"{text!r} finds {clips[0]} before {name}")
        if label["direction"]:
            clips = ranked(f"{label['subjects'][0]} moving {label['direction']}")
            ways.append(clips.index(name) < clips.index(f"{name}--mirror"))
    print(f"a clip's first expression finds it first: {found} of {len(labels)}")
    print(f"its subject and direction rank it above its mirror image: {sum(ways)} of {len(ways)}")


def present_or_absent(index: tcam.Index) -> None:
    """Each query names the clips that show it, by a model's labels. Every third was held out from the calibration."""
    queries = pd.read_csv(Path(__file__).with_name("queries.csv"), keep_default_na=False)
    for row, (text, clips) in enumerate(zip(queries.text, queries.clips.str.split(), strict=True)):
        hits = index.search(text, limit=1000)
        names = hits.uri.map(lambda uri: Path(uri).stem)
        best = hits.score[names.isin(clips) if clips else ~names.str.contains("--")].to_numpy().max(initial=0)
        queries.loc[row, ["score", "right"]] = best, float((best > 0.5) == bool(clips))
    queries = queries.assign(present=queries.clips != "", held_out=queries.index % 3 == 2)
    print(queries.query("right == 0")[["text", "present", "score"]].to_string())
    print(queries.pivot_table("right", "present", "held_out", margins=True).round(3))


if __name__ == "__main__":
    main(tcam.open_index(sys.argv[1]), json.loads((Path(sys.argv[2]) / "labels.json").read_text()))
    present_or_absent(tcam.open_index(sys.argv[1]))
