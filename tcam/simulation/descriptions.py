"""What is true of a simulated mover, and the many ways to say it."""

from itertools import product

import numpy as np

from tcam.simulation.cameras import Camera
from tcam.simulation.paths import ON_THE_SPOT, PLOTS
from tcam.simulation.world import Actor

VERBS = ["moving", "moves", "going", "goes", "heading", "travelling", "walking", "walks", "running"]
VERBS += ["driving", "flying", "swimming", "riding", "rolling", "sliding"]
SIDES = ("left", "right")


def _say(*slots: list[str]) -> list[str]:
    """Returns every sentence that takes one choice from each slot."""
    return [" ".join(" ".join(words).split()) for words in product(*slots)]


def _paraphrases() -> dict[str, list[str]]:
    """Returns the wordings of each phrase, starting with the phrase itself."""
    nearer = ["approaching", "approaches", "coming closer", "coming toward the camera", "getting nearer"]
    nearer += _say(VERBS[:9], ["toward the camera", "towards us", "closer"])
    farther = ["moving away", "receding", "recedes", "leaving", *_say(VERBS[:9], ["away", "into the distance"])]
    words = {
        "moving": [*VERBS, "in motion"],
        "moving up": _say(VERBS, ["up", "upward", "upwards", "to the top"]),
        "moving down": [*_say(VERBS, ["down", "downward", "downwards", "to the bottom"]), "descending"],
        "approaching": nearer,
        "moving away": farther,
        "turning": ["turning", "turns", "making a turn", "changing direction", "taking a bend", "curving", "veering"],
        "circling": ["circling", "circles", *_say(VERBS[:9], ["in a circle", "around in circles"])],
        "zigzagging": ["zigzagging", "zigzags", "weaving", "swerving", "moving in a zigzag"],
        "moving back and forth": [*_say(VERBS[:9], ["back and forth", "to and fro"]), "swinging", "swaying", "pacing"],
        "starting to move": ["starting to move", "starts", "setting off", "begins to move", "pulling out"],
        "stopping": ["stopping", "stops", "coming to a stop", "halting", "coming to rest", "pulling over"],
        "pausing and moving on": ["pausing and moving on", "pauses", "stopping briefly", "stops and then goes on"],
        "speeding up": ["speeding up", "speeds up", "accelerating", "getting faster", "gaining speed"],
        "slowing down": ["slowing down", "slows", "braking", "decelerating", "getting slower", "losing speed"],
        "moving on the spot": [*_say(VERBS[:2], ["on the spot", "in place"]), "gesturing", "waving", "dancing"],
        "spinning": ["spinning", "spins", "rotating", "twirling", "turning on the spot"],
        "jumping": ["jumping", "jumps", "leaping", "leaps", "making a jump"],
        "bouncing": ["bouncing", "bounces", "hopping", "jumping up and down", "bobbing"],
        "rising": ["rising", "rises", "ascending", "lifting off", "climbing", "taking off"],
        "falling": ["falling", "falls", "dropping", "drops", "falling down", "plunging"],
    }
    for side, other in (SIDES, SIDES[::-1]):
        way = [side, f"to the {side}", f"{side}ward", f"{side}wards", f"from {other} to {side}", f"from the {other}"]
        words |= {
            f"moving {side}": _say(VERBS, way),
            f"moving quickly {side}": _say(VERBS, ["quickly", "fast"], way) + _say(["racing", "rushing"], way),
            f"moving slowly {side}": _say(VERBS, ["slowly"], way) + _say(["creeping", "drifting"], way),
            f"moving up and to the {side}": _say(VERBS, ["up and", "up", "diagonally up"], way[:2]),
            f"moving down and to the {side}": _say(VERBS, ["down and", "down", "diagonally down"], way[:2]),
            f"approaching and moving {side}": _say(nearer[:5], ["and moving", "and heading", ""], way[:2]),
            f"moving away to the {side}": _say(farther[:5], ["", "and heading"], way[:2]),
            f"turning back to the {side}": _say(
                ["turning back", "turns around", "reversing", "doubling back"], way[:2]
            ),
        }
    return {phrase: [phrase, *others] for phrase, others in words.items()}


PARAPHRASES = _paraphrases()
PHRASES = list(PARAPHRASES)
VOCABULARY = sorted({word for wordings in PARAPHRASES.values() for sentence in wordings for word in sentence.split()})
UNSURE = 0.5


def _above(value: float, false_below: float, true_above: float) -> float:
    """Returns the truth of "the value is large", which is UNSURE between the two bounds."""
    if value < false_below:
        return 0.0
    if value > true_above:
        return 1.0
    return UNSURE


def describe(actor: Actor, camera: Camera, times_s: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Returns for each of PHRASES 1 if it is true of the `seen` steps, 0 if false, and UNSURE near a boundary."""
    assert actor.path is not None
    path = actor.path
    # Steps are in the camera's axes but without its motion, and in body sizes.
    steps = np.einsum("ti,tij->tj", np.diff(actor.centre, axis=0), camera.rotation[:-1])[seen] / actor.size
    depths = camera.project(actor.centre, np.arange(len(times_s)))[1][:-1][seen] / actor.size
    x, y, z = steps.sum(axis=0)
    growth = -(steps[:, 2] / np.maximum(depths, 1)).sum()
    steady = np.abs([x, y, z]) / (np.abs(steps).sum(axis=0) + 1e-6)
    under_way_s = max(np.diff(times_s)[seen] @ path.is_moving[1:][seen], 1e-3)
    speed = np.linalg.norm(steps, axis=1).sum() / under_way_s
    travels = float(path.plot not in ON_THE_SPOT or seen.mean() < 0.5)

    across = min(travels, _above(abs(x), 0.15, 0.35), _above(steady[0], 0.35, 0.6))
    across = min(across, _above(abs(x) / (max(abs(y), 0.4 * abs(z)) + 1e-6), 0.3, 0.5))
    upright = min(travels, _above(abs(y), 0.2, 0.45), _above(steady[1], 0.4, 0.65))
    upright = min(upright, _above(abs(y) / (max(abs(x), abs(z)) + 1e-6), 0.35, 0.6))
    deep = min(travels, _above(abs(growth), 0.08, 0.16), _above(steady[2], 0.4, 0.65))
    deep = min(deep, _above(abs(z) / (np.hypot(x, y) + 1e-6), 0.4, 0.7))
    truth = {
        "moving": 1.0,
        "moving up": upright * (y < 0),
        "moving down": upright * (y > 0),
        "approaching": deep * (growth > 0),
        "moving away": deep * (growth < 0),
    }
    # A plot shows only if most of it is in the picture.
    shown = _above(seen.mean(), 0.45, 0.8) if len(steps) >= 8 else 0.0
    plots = dict.fromkeys(PLOTS, 0.0) | dict.fromkeys(path.implied, UNSURE)
    plots[path.plot] = shown
    truth |= plots
    truth["rising"] = min(truth["moving up"], 1.0 if path.plot == "rising" else plots["rising"])
    truth["falling"] = min(truth["moving down"], 1.0 if path.plot == "falling" else 0.0)
    if path.plot == "moving on the spot":
        truth["moving on the spot"] = 1.0
    for side, sign in zip(SIDES, (-1, 1), strict=True):
        way = across * (sign * x > 0)
        truth |= {
            f"moving {side}": way,
            f"moving quickly {side}": min(way, _above(speed, 3, 4)),
            f"moving slowly {side}": min(way, _above(-speed, -0.8, -0.55)),
            f"moving up and to the {side}": min(way, truth["moving up"]),
            f"moving down and to the {side}": min(way, truth["moving down"]),
            f"approaching and moving {side}": min(way, truth["approaching"]),
            f"moving away to the {side}": min(way, truth["moving away"]),
            f"turning back to the {side}": plots["turning back"] * (sign * steps[-1, 0] > 0),
        }
    return np.array([truth[phrase] for phrase in PHRASES], np.float32)
