"""Whether a score over 0.5 means "there": `python -m benchmarks.search.questions DATA WORK [--part held_out]`.

WORK is the scoreboard's folder. Each query runs on the index of one set. If it names clips, the best score in those has
to be over 0.5. If it names none, no score in the whole index may be.
"""

import argparse
from functools import partial
from pathlib import Path

import pandas as pd
import yaml

import tcam
from benchmarks.measuring import measure
from benchmarks.scoreboard.clips import sources_of

HERE = Path(__file__).parent
CLOCKS = yaml.safe_load((HERE / "clocks.yaml").read_text())
USUAL_CLOCK = "2026-03-01 12:00:00"
LEAST_VERIFIED = 0.1


def indexed(data: Path, work: Path, part: str, set_name: str) -> tcam.Index:
    """Makes each clip a camera of its own, with a made-up clock. What the scoreboard has indexed is not done again."""
    folder = work / part / set_name / "original"
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for file in sources_of(data, set_name, part):
        rows.append({"uri": file.resolve(), "source": file.stem, "recorded_at": CLOCKS.get(file.stem, USUAL_CLOCK)})
    pd.DataFrame(rows).to_csv(folder / "cameras.csv", index=False)
    measure("index", folder / "cameras.csv", folder / "index", "--preset=light", "--strict")
    return tcam.open_index(folder / "index")


def best_hit(index: tcam.Index, text: str, clips: list[str], verify: bool) -> dict[str, object]:
    """To save time, the captioner checks only the best hit, and only if its answers could carry that across 0.5."""
    where = f"source IN {tuple(clips)}" if clips else None
    search = partial(index.search, text, limit=1, where=where, areas=HERE / "areas.yaml")
    hits = search()
    if verify and len(hits) and hits.score[0] > LEAST_VERIFIED:
        hits = search(verify=True)
    if hits.empty:
        return {"score": 0.0}
    return {"score": hits.score[0], "camera": hits.source[0], "finding": hits.text[0]}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.search.questions")
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--part", choices=("development", "held_out", "calibration"), default="development")
    parser.add_argument("--verify", action="store_true")
    options = parser.parse_args()

    queries = pd.concat(pd.read_csv(HERE / name, keep_default_na=False) for name in ("queries.csv", "calibration.csv"))
    queries = queries[queries.part == options.part].reset_index(drop=True)
    footage = "held_out" if options.part == "held_out" else "development"
    indexes = {name: indexed(options.data, options.work, footage, name) for name in queries.set.unique()}
    hits = [best_hit(indexes[row.set], row.text, row.clips.split(), options.verify) for row in queries.itertuples()]
    queries = queries.join(pd.DataFrame(hits)).assign(present=queries.clips != "")
    queries["right"] = (queries.score > 0.5) == queries.present
    print(queries[~queries.right][["text", "present", "score", "camera", "finding"]].round(2).to_string())
    print(queries.pivot_table("right", "kind", "present", ["sum", "count"], margins=True))


if __name__ == "__main__":
    main()
