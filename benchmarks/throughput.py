"""The speed of `light` on real footage. docs/performance.md says what each figure means.

    python -m benchmarks.throughput CLIPS FIXED_CAMERA_CLIP FOLDER [PART...]

FOLDER keeps the footage between runs. Start-up is what the same command takes on two videos of a second.
The executor is the local one, unless TCAM_EXECUTOR is `ray`.
"""

import json
import os
import shutil
import subprocess
import sys
import time
import timeit
from collections import deque
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice, product
from pathlib import Path

import av
import numpy as np
import pandas as pd
import torch

from benchmarks import footage
from benchmarks.bare import CALLS, seconds_by_stage
from benchmarks.frame_per_row import extract_by_frame
from benchmarks.measuring import measure
from tcam.config.settings import Settings
from tcam.index.reader import Index
from tcam.index.runs import last_runs
from tcam.index.schemas import SCHEMAS
from tcam.stages.annotation_config import AnnotationConfig
from tcam.text.bank import BUILT_IN_BANK
from tcam.text.paraphrase import COLOURS
from tcam.text.sentence_bank import SentenceBank

# The lengths of the videos in the two archives, in seconds.
LONG = [60]
SHORT = [1] * 2
FOOTAGE_S = sum(LONG) - sum(SHORT)
QUIET_S = 240
IDLE = {(854, 480): [240] * 4, (1920, 1080): [240] * 2}  # long enough to stand out from the noise of start-up
EXECUTOR = f"--set=executor={os.environ.get('TCAM_EXECUTOR', 'local')}"
SETTINGS = ["--preset=light", EXECUTOR, f"--set=detector={os.environ.get('TCAM_DETECTOR', 'transformers')}"]
CORES = sorted(os.sched_getaffinity(0))
PARTS = ("speed", "cores", "ray", "quiet", "idle", "length", "bare", "clips_apart", "large", "rows", "banks")


@dataclass(frozen=True)
class Timing:
    work_s: float
    start_s: float

    def __str__(self) -> str:
        return f"{self.work_s:.1f} s and {self.start_s:.1f} s of start-up"


@dataclass(frozen=True)
class Baseline:
    """The indexes of the short and the long archive, and what the long one took."""

    short_index: Path
    long_index: Path
    timing: Timing


@dataclass
class Bench:
    clips: Path
    fixed_clip: Path
    folder: Path

    @property
    def short_archive(self) -> Path:
        return footage.busy(self.clips, self.folder / "short", SHORT)

    @property
    def long_archive(self) -> Path:
        return footage.busy(self.clips, self.folder / "busy", LONG)

    def new_index(self, videos: Path, name: str, *options: str, cores: list[int] | None = None) -> tuple[Path, float]:
        """Indexes the videos afresh, and returns the index and the seconds that it took."""
        index = self.folder / f"{videos.name}-{name}"
        shutil.rmtree(index, ignore_errors=True)
        run = measure("index", videos, index, *SETTINGS, *options, cores=cores)
        assert run.result["annotated"] == run.result["videos"], run.result
        return index, run.wall_s

    def annotating(self, bank: Path) -> Timing:
        """Times `tcam annotate` on copies of the indexes, so that the bank is new to them."""
        copy = self.folder / "copy"
        walls_s = []
        for index in (self.baseline.short_index, self.baseline.long_index):
            shutil.rmtree(copy, ignore_errors=True)
            shutil.copytree(index, copy)
            run = measure("annotate", copy, "--bank", bank, EXECUTOR)
            walls_s.append(run.wall_s)
        print(f"  {bank.name}: {run.result['expressions']} expressions")
        start_s, wall_s = walls_s
        return Timing(wall_s - start_s, start_s)

    @cached_property
    def start_up(self) -> tuple[Path, float]:
        """The short archive's index and its seconds. They are a median of three, since every ratio subtracts them."""
        index, _ = self.new_index(self.short_archive, "index")  # fills the caches
        walls_s = [self.new_index(self.short_archive, "index")[1] for _ in range(3)]
        return index, float(np.median(walls_s))

    @cached_property
    def baseline(self) -> Baseline:
        short_index, start_s = self.start_up
        long_index, wall_s = self.new_index(self.long_archive, "index")
        return Baseline(short_index, long_index, Timing(wall_s - start_s, start_s))

    @cached_property
    def extraction_s(self) -> float:
        return _extraction_s(self.baseline.long_index) - _extraction_s(self.baseline.short_index)

    @cached_property
    def annotation(self) -> AnnotationConfig:
        return AnnotationConfig.of(Index(str(self.baseline.long_index)))

    def speed(self) -> None:
        before_s = _siglip_frame_s()
        index = self.baseline.long_index
        timing = self.baseline.timing
        after_s = _siglip_frame_s()
        frame_s = (before_s + after_s) / 2  # a shared machine's speed drifts
        print(f"busy: {timing}, of which extraction {self.extraction_s:.1f} s")
        cost_s = timing.work_s / FOOTAGE_S
        print(f"  a second costs {cost_s:.3f} s, or {cost_s / frame_s:.2f} frames of {frame_s:.3f} s")
        per_hour = {}
        for table in SCHEMAS:
            size = sum(file.stat().st_size for file in (index / table).iterdir())
            per_hour[table] = round(size * 3600 / sum(LONG) / 1e6)
        print(f"  MB an hour: {sum(per_hour.values())}, {json.dumps(per_hour)}")
        for command in (["--help"], ["status", str(index)]):
            run = partial(subprocess.check_output, [Path(sys.executable).parent / "tcam", *command])
            print(f"  tcam {command[0]}: {np.median(timeit.repeat(run, number=1, repeat=5)):.2f} s")

    def clips_apart(self) -> None:
        before_s = _siglip_frame_s()
        _, start_s = self.start_up
        index, wall_s = self.new_index(self.clips, "apart", "--set=precision=float32")
        frame_s = (before_s + _siglip_frame_s()) / 2
        footage_s = pd.read_parquet(index / "videos").duration_s.sum()
        print(f"the clips as files, in 32 bits: {wall_s:.1f} s for {footage_s:.1f} s, with frames of {frame_s:.3f} s")
        whole = wall_s / footage_s / frame_s
        work = (wall_s - start_s) / footage_s / frame_s
        print(f"  a second costs {work:.2f} frames, or {whole:.2f} with start-up")

    def large(self) -> None:
        lengths_s = [10] * len(CORES)
        _, start_s = self.start_up
        small = footage.busy(self.clips, self.folder / "480p", lengths_s)
        large = footage.busy(self.clips, self.folder / "2160p", lengths_s, (3840, 2160))
        small_s = self.new_index(small, "index")[1] - start_s
        large_s = self.new_index(large, "index")[1] - start_s
        decoding_s = sum(map(_decoding_s, large.iterdir())) / len(CORES)
        print(f"4K: {large_s:.1f} s; decoding alone {decoding_s:.1f} s; the same at 480p {small_s:.1f} s")
        print(f"  {large_s / (decoding_s + small_s):.2f}x their sum")

    def bare(self) -> None:
        stage_s = seconds_by_stage(self.long_archive, self.annotation)
        costs = {name: seconds / sum(LONG) for name, seconds in stage_s.items()}
        print("bare, core-seconds a second:", json.dumps({name: round(cost, 3) for name, cost in costs.items()}))
        spent = self.baseline.timing.work_s * len(CORES) / FOOTAGE_S
        calls = sum(costs[call] for call in CALLS) / spent
        print(f"  decoding and the models take {calls:.0%} of a run, and all stages {sum(costs.values()) / spent:.0%}")

    def ray(self) -> None:
        _, long_s = self.new_index(self.long_archive, "ray", "--set=executor=ray")
        _, short_s = self.new_index(self.short_archive, "ray", "--set=executor=ray")
        timing = Timing(long_s - short_s, short_s)
        print(f"Ray: {timing}; {self.baseline.timing.work_s / timing.work_s:.0%} of the chosen executor's pace")

    def rows(self) -> None:
        keyframes = pd.read_parquet(self.baseline.long_index / "features", columns=["frame"])
        keyframes_per_s = len(keyframes) / sum(LONG)
        out = self.folder / "rows"
        start_s = extract_by_frame(self.short_archive, out, keyframes_per_s)
        wall_s = extract_by_frame(self.long_archive, out, keyframes_per_s)
        shutil.rmtree(out)
        timing = Timing(wall_s - start_s, start_s)
        print(f"a frame in each row: {timing}; ours is {timing.work_s / self.extraction_s:.2f}x as fast")

    def quiet(self) -> None:
        busy = self.baseline.timing
        videos = footage.quiet(self.fixed_clip, self.folder / "quiet-0.1", [QUIET_S], 0.1)
        skipped, wall_s = self.new_index(videos, "index")
        cost_s = (wall_s - busy.start_s) / QUIET_S
        print(f"motion a tenth of the time: a second costs {cost_s:.3f} s")
        print(f"  {busy.work_s / FOOTAGE_S / cost_s:.2f}x as fast as busy")
        tracked, _ = self.new_index(self.fixed_clip, "index", "--set=skip_still=false")
        for name, index in (("its rounds of the clip", skipped), ("the clip, with nothing skipped", tracked)):
            movers = pd.read_parquet(index / "entities").query("score > 0.3").sort_values(["video_id", "start_s"])
            listed = ", ".join(f"{mover.subject} at {mover.start_s:.1f}" for mover in movers.itertuples())
            print(f"  movers in {name}: {listed}")

    def idle(self) -> None:
        """It has a start-up of its own, since fewer models load where nothing moves."""
        for size, lengths_s in IDLE.items():
            name = f"idle-{size[1]}p"
            short = footage.quiet(self.fixed_clip, self.folder / f"{name}-short", SHORT, 0, size)
            videos = footage.quiet(self.fixed_clip, self.folder / name, lengths_s, 0, size)
            start_s = float(np.median([self.new_index(short, "index")[1] for _ in range(3)]))
            _, wall_s = self.new_index(videos, "index")
            timing = Timing(wall_s - start_s, start_s)
            decoding_s = sum(map(_decoding_s, videos.iterdir())) / len(CORES)
            print(f"no motion, {sum(lengths_s)} s at {size[1]}p: {timing}")
            print(f"  decoding alone {decoding_s:.1f} s; {timing.work_s / decoding_s:.1f}x that")

    def banks(self) -> None:
        bank = self.folder / "reworded.yaml"
        bank.write_text(BUILT_IN_BANK.read_text().replace("moving left", "going left"))
        timing = self.annotating(bank)
        print(f"a new bank: {timing}; {self.extraction_s / timing.work_s:.1f}x as fast as extraction")
        small = self.annotating(_flat_bank(self.annotation, self.folder, 1000))
        large = self.annotating(_flat_bank(self.annotation, self.folder, 150_000))
        print(f"1,000 sentences: {small}; 150,000: {large}; {large.work_s / small.work_s:.2f}x as slow")

    def cores(self) -> None:
        _, start_s = self.new_index(self.short_archive, "alone", cores=CORES[:1])
        _, wall_s = self.new_index(self.long_archive, "alone", cores=CORES[:1])
        timing = Timing(wall_s - start_s, start_s)
        print(f"one core: {timing}; {len(CORES)} are {timing.work_s / self.baseline.timing.work_s:.2f}x as fast")

    def length(self) -> None:
        """The detector runs seldom here, which saves most of the time and loads the same models."""
        quicker = ["--set=detector_s=2", "--set=detector_looks=0"]
        for length_s in (20, 200):
            video = footage.busy(self.clips, self.folder / f"one-of-{length_s}", [length_s])
            index = self.folder / "long"
            shutil.rmtree(index, ignore_errors=True)
            run = measure("index", video, index, *SETTINGS, *quicker)
            name, largest = max(run.peak_mb_by_process.items(), key=lambda pair: pair[1])
            print(f"one video of {length_s} s: peak {run.peak_mb:,.0f} MB in all, and {largest:,.0f} MB in {name}")


def _extraction_s(index: Path) -> float:
    return last_runs(Index(str(index)), 1)[0]["stage_s"]["extract"]


def _decoding_s(path: Path) -> float:
    started = time.process_time()
    with av.open(path) as container:
        container.streams.video[0].codec_context.thread_count = 1
        deque(container.decode(video=0), maxlen=0)
    return time.process_time() - started


def _siglip_frame_s() -> float:
    """Returns the seconds that SigLIP takes for one frame, which is the unit that makes machines comparable."""
    import transformers

    torch.set_num_threads(len(CORES))
    transformers.logging.set_verbosity_error()
    model = transformers.SiglipVisionModel(transformers.SiglipVisionConfig()).eval()  # the weights do not matter
    times_s = []
    for _ in range(21):
        started = time.perf_counter()
        with torch.inference_mode():
            model(pixel_values=torch.rand(1, 3, 224, 224))
        times_s.append(time.perf_counter() - started)
    return float(np.median(times_s))


def _flat_bank(annotation: AnnotationConfig, folder: Path, count: int) -> Path:
    """Writes a bank of `count` sentences. Each has its noun's embedding with noise, so that some are found."""
    bank, prompts = annotation.read_subjects()
    rng = np.random.default_rng(0)
    looks = ("small", "large", "dark", "pale", "old", "young", "near", "far", *sorted(COLOURS))
    parts = list(product(looks, range(len(bank.nouns)), bank.motions))
    chosen = [parts[row] for row in islice(rng.permutation(len(parts)), count)]
    assert len(chosen) == count
    nouns = {f"the {look} {bank.nouns[noun].noun} {motion.text}": noun for look, noun, motion in chosen}
    texts = sorted(nouns)
    embeddings = prompts[[nouns[text] for text in texts]]
    embeddings += 0.005 * rng.standard_normal(embeddings.shape, np.float32)
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
    path = folder / f"{count}.parquet"
    path.write_bytes(SentenceBank(texts, embeddings, Settings().encoder_name).dump())
    return path


if __name__ == "__main__":
    bench = Bench(*(Path(name).absolute() for name in sys.argv[1:4]))
    for part in sys.argv[4:] or PARTS:
        getattr(bench, part)()
        sys.stdout.flush()
