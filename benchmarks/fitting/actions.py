"""Fits the weights that combine the evidence on an action: `python -m benchmarks.fitting.actions DATA WORK`.

WORK is the folder that the scoreboard has filled. The examples are the actors of its action clips, and the people of
its street scenes, who only walk or stand.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from sklearn.model_selection import GroupKFold

from benchmarks.scoreboard.actions import is_accepted, read_classes, scene_of
from benchmarks.scoreboard.clips import SPLIT
from tcam.captioning.actions import weighing
from tcam.captioning.actions.config import RECOGNITION
from tcam.captioning.actions.evidence import Evidence
from tcam.captioning.classifier import ZeroShotClassifier
from tcam.captioning.crops import Cropper
from tcam.captioning.features import ClipFeatures
from tcam.captioning.pixels import VideoPixels
from tcam.index.reader import Index
from tcam.stages.annotation_config import choose_annotation
from tcam.stages.components import Components
from tcam.stages.standalone import annotator_for
from tcam.stages.track import track_in_memory
from tcam.text.bank import NO_ACTION, Action
from tcam.types import Row
from tcam.video.isolated import DecoderProcess

STREETS = ("PETS09-S2L1", "TUD-Stadtmitte", "CAVIAR-Walk1", "CAVIAR-Walk3", "CDnet-pedestrians")
PEOPLE_IN_A_STREET = 15  # the most that one street counts as, so that a crowd does not decide everything
STEPS = 10  # of each example
FOLDS = 4
PRIOR_SPREAD = 3.0
WRONG_LABEL_PROBABILITY = 0.001


@dataclass(frozen=True)
class Person:
    """One person in one clip."""

    number: int
    size: float  # how much of the picture they fill, over time
    evidence: Evidence
    actions: list[Action]


@dataclass(frozen=True, kw_only=True)
class Example:
    scene: str
    is_street: bool
    weight: float
    actions: list[Action]
    is_right: np.ndarray  # (actions,)
    fixed_logits: np.ndarray  # (STEPS, actions)
    terms: weighing.Terms  # each (STEPS, actions)


def people_in(parts: Components, video: Row, decoder: DecoderProcess) -> Iterator[Person]:
    index = parts.config.index
    classifier = ZeroShotClassifier(*parts.config.read_subjects())
    cropper = Cropper(VideoPixels(video, index.file_of, parts.settings, decoder), {})
    for _, of_shot in groupby(index.clips_of(video), key=lambda clip: clip.shot):
        clips = list(of_shot)
        for clip, instances in zip(clips, track_in_memory(parts.segmenter, clips), strict=True):
            movers = cropper.with_pictures(clip, [instance for instance in instances if instance.is_mover])
            for instance in parts.look_at(movers, ClipFeatures(clip, parts.encoder)):
                name = classifier.name_any(instance.labels, instance.appearance, instance.area_share)
                evidence = parts.recogniser.gatherer.gather(clip, instance, True) if name.category == "person" else None
                if evidence and instance.track:
                    actions = parts.recogniser.bank.actions_of(name.subject, name.general, name.category)
                    size = instance.area_share * instance.confidence * len(evidence.view_rows)
                    yield Person(instance.track.number, size, evidence, actions)


def example_of(parts: Components, person: Person, scene: str, accepted: str, weight: float = 1.0) -> Example:
    evidence = person.evidence
    terms = parts.recogniser.terms(evidence, person.actions)
    if evidence.is_cropped:
        terms |= parts.recogniser.video_terms(evidence, person.actions)
    fixed_logits = weighing.ruled_out_logits(evidence, person.actions)
    rows = ((np.arange(STEPS) + 0.5) * len(fixed_logits) / STEPS).astype(int)
    return Example(
        scene=scene,
        is_street=scene in STREETS,
        weight=weight,
        actions=person.actions,
        is_right=np.array([is_accepted(action.text, accepted) for action in person.actions]),
        fixed_logits=fixed_logits[rows],
        terms={name: np.broadcast_to(values, fixed_logits.shape)[rows] for name, values in terms.items()},
    )


def actor_examples(parts: Components, data: Path, decoder: DecoderProcess) -> Iterator[Example]:
    """The actor is the largest person who moves."""
    classes = read_classes(data / "actions")
    for video in parts.config.index.videos():
        name = Path(video["uri"]).stem
        people = [] if name in SPLIT["held_out"]["actions"] else list(people_in(parts, video, decoder))
        sizes = defaultdict[int, float](float)
        for person in people:
            sizes[person.number] += person.size
        if people:
            actor = max(people, key=lambda person: (sizes[person.number], len(person.evidence.view_rows)))
            yield example_of(parts, actor, scene_of(data / "actions", name), classes.accepted[name])


def street_examples(parts: Components, decoder: DecoderProcess) -> Iterator[Example]:
    for video in parts.config.index.videos():
        name = Path(video["uri"]).stem
        people = list(people_in(parts, video, decoder)) if name in STREETS else []
        for person in people:
            yield example_of(parts, person, name, f"walking|{NO_ACTION}", min(1, PEOPLE_IN_A_STREET / len(people)))


def probabilities(example: Example, weights: dict[str, torch.Tensor]) -> torch.Tensor:
    """A clip's class does not say when the action happens, so this is each action's mean probability over time."""
    names = [name for name in weights if name in example.terms]
    terms = torch.from_numpy(np.stack([example.terms[name] for name in names], axis=-1).astype(float))
    logits = torch.from_numpy(example.fixed_logits) + terms @ torch.stack([weights[name] for name in names])
    return logits.softmax(dim=1).mean(dim=0)


def fit(examples: list[Example], names: list[str]) -> dict[str, torch.Tensor]:
    """Maximises the likelihood of the accepted actions, under a weak normal prior."""
    values = torch.zeros(len(names), dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.LBFGS([values], max_iter=60, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        weights = dict(zip(names, values, strict=True))
        total = (values / PRIOR_SPREAD).square().sum() / 2
        for example in examples:
            right = probabilities(example, weights)[example.is_right].sum()
            total = total - example.weight * (right + WRONG_LABEL_PROBABILITY).log()
        total.backward()
        return total

    optimiser.step(loss)
    return dict(zip(names, values.detach(), strict=True))


def report(title: str, examples: list[Example], shipped: dict[str, float]) -> None:
    names = list(shipped)
    fitted = {name: round(float(value), 2) for name, value in fit(examples, names).items()}
    print(f"\n{title}\nfitted:  {fitted}\nshipped: {shipped}\nOn scenes that a fit has not seen:")
    outcomes = []
    for seen, unseen in GroupKFold(FOLDS).split(examples, groups=[example.scene for example in examples]):
        weights = fit([examples[row] for row in seen], names)
        for example in (examples[row] for row in unseen):
            probability, best = probabilities(example, weights).max(dim=0)
            is_said = float(probability) > RECOGNITION.say_probability and example.actions[best].text != NO_ACTION
            is_right = bool(example.is_right[best])
            outcomes.append((example.is_street, is_said and is_right, is_said and not is_right))
    for is_street, own in groupby(sorted(outcomes), key=lambda outcome: outcome[0]):
        _, right, wrong = np.mean(np.array(list(own), float), axis=0)
        print(f"{'people in streets' if is_street else 'actors'}: {right:.2f} right, {wrong:.2f} wrong")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fitting.actions", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with actions/")
    parser.add_argument("work", type=Path, help="the scoreboard's folder, with the sets actions and tracking")
    options = parser.parse_args()

    def parts_of(set_name: str, decoder: DecoderProcess) -> Components:
        index = Index(str(options.work / "development" / set_name / "original" / "index"))
        settings = index.settings().model_copy(update={"video_encoder": "xclip"})
        return annotator_for(choose_annotation(index, settings, None, None, None), decoder).parts

    with closing(DecoderProcess()) as decoder:
        examples = list(actor_examples(parts_of("actions", decoder), options.data, decoder))
        examples += street_examples(parts_of("tracking", decoder), decoder)
    report("WEIGHTS", examples, weighing.WEIGHTS)
    watched = [example for example in examples if "video" in example.terms]
    report("WEIGHTS_WITH_VIDEO", watched, weighing.WEIGHTS_WITH_VIDEO)


if __name__ == "__main__":
    main()
