"""How well search finds a clip: `python -m benchmarks.search INDEX DAVIS_FOLDER`, with those of findings.py."""

import json
import sys
from pathlib import Path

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


if __name__ == "__main__":
    main(tcam.open_index(sys.argv[1]), json.loads((Path(sys.argv[2]) / "labels.json").read_text()))
