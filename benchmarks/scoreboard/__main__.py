"""`python -m benchmarks.scoreboard DATA WORK`."""

import argparse
import sys
from pathlib import Path

from benchmarks.measuring import measure
from benchmarks.scoreboard.board import score_clips, summary
from benchmarks.scoreboard.clips import COPIES, PARTS, SETS


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scoreboard", description="Scores labelled footage.")
    parser.add_argument("data", type=Path, help="the folder with tracking/, targets/, davis/, scenes/ and actions/")
    parser.add_argument("work", type=Path, help="keeps the copies and their extraction, for later runs to replay")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--copies", nargs="+", choices=COPIES, default=COPIES)
    parser.add_argument("--part", choices=PARTS, default=PARTS[0], help="score held_out only when the work is done")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting; repeatable")
    parser.add_argument("--stored", action="store_true", help="score the stored rows, and annotate nothing")
    options = parser.parse_args()

    def run(*arguments: object) -> None:
        took_s = measure(*arguments, *(f"--set={setting}" for setting in options.set)).wall_s
        print(f"{arguments[0]} took {took_s:.0f} s", file=sys.stderr)

    scores = {}
    for copy in options.copies:
        for set_name in options.sets:
            print(f"\n{set_name}, {copy}", flush=True)
            rows = score_clips(
                options.data, options.work, set_name, options.part, copy, None if options.stored else run
            )
            print(rows.round(2).to_string(), flush=True)
            scores[set_name, copy] = rows
    print(f"\n{summary(scores).round(3).to_string()}")


if __name__ == "__main__":
    main()
