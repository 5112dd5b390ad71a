"""How a simulated person moves. Each movement changes a standing pose, and says when it shows.

One that has a beginning and an end is at its height at about time 0.
"""

from collections.abc import Callable

import numpy as np

from tcam.simulation.people.skeleton import ARM, SIDES, Angles, Pose

Rng = np.random.Generator
Shown = dict[str, np.ndarray]  # for each body motion, at which of the pose's times. A later entry wins
Movement = Callable[[Pose, Rng], Shown]


def standing(times_s: np.ndarray, rng: Rng) -> Pose:
    """Returns a relaxed upright pose."""
    pose = Pose(times_s)
    pose.blend({"pitch": rng.uniform(-3, 8), "nod": rng.uniform(0, 25), "spread": rng.uniform(0, 7), "knee": 4})
    for side in SIDES:
        bent = rng.random() < 0.3
        forearm = (rng.uniform(60, 110), rng.uniform(-70, 20)) if bent else (rng.uniform(5, 30), 20)
        pose.blend(_arm(rng.uniform(5, 20), 70, *forearm), sides=(side,))
    return pose


def fidget(pose: Pose, rng: Rng, degrees: float) -> None:
    """Adds a slow drift to the angles, since nobody holds a pose or repeats a movement exactly."""
    for name in pose:
        if name in ("lift", "speed", "tilt"):
            continue
        looseness = 2.5 if "arm" in name or name == "nod" else 0.7
        pose[name] = pose[name] + degrees * looseness * _drift(pose, rng, 0.9)


def _drift(pose: Pose, rng: Rng, hertz: float) -> np.ndarray:
    """Returns smooth noise of about unit size, at rates of up to `hertz`."""
    rates, phases = rng.random((2, 3, 1))
    return np.sin(2 * np.pi * (hertz * rates * pose.times_s + phases)).sum(axis=0) / 1.5


def _cycle(pose: Pose, rng: Rng, hertz: float) -> np.ndarray:
    """Returns the phase of a rhythm that is not quite regular."""
    return 2 * np.pi * (hertz * pose.times_s + rng.random()) + 0.3 * _drift(pose, rng, 0.6)


def _arm(*angles: float | np.ndarray) -> Angles:
    return dict(zip(ARM, angles, strict=True))


def _hands(rng: Rng, both: float) -> tuple[str, ...]:
    """Returns both sides with the chance `both`, and otherwise one of them."""
    return SIDES if rng.random() < both else (SIDES[rng.integers(2)],)


def _always(pose: Pose) -> np.ndarray:
    return np.ones(len(pose.times_s), bool)


def _seat(rng: Rng) -> Angles:
    """Returns the angles of someone who sits on a chair or on the floor."""
    if rng.random() < 0.2:  # the floor
        return {"hip": rng.uniform(90, 135), "knee": rng.uniform(70, 150), "pitch": rng.uniform(-15, 30)}
    return {"hip": rng.uniform(70, 100), "knee": rng.uniform(65, 110), "pitch": rng.uniform(-12, 18)}


def _maybe_seated(pose: Pose, rng: Rng) -> None:
    pose.blend(_seat(rng), float(rng.random() < 0.35))


def _stride(pose: Pose, rng: Rng, runs: bool, weight: float | np.ndarray = 1.0) -> None:
    """Makes the person walk or run, as far as `weight` says at each time."""
    hertz = rng.uniform(1.25, 1.8) if runs else rng.uniform(0.65, 1.1)
    reach = rng.uniform(18, 42) if runs else rng.uniform(12, 28)
    knee = rng.uniform(60, 115) if runs else rng.uniform(35, 65)
    if not runs and rng.random() < 0.15:  # a few slow steps in a room
        hertz = rng.uniform(0.5, 0.8)
        reach = rng.uniform(8, 16)
        knee = rng.uniform(20, 45)
    phase = _cycle(pose, rng, hertz)
    swing = rng.uniform(20, 55) if runs else rng.uniform(3, 28)
    elbow = rng.uniform(60, 105) if runs else rng.uniform(5, 35)
    speed = 2 * hertz * np.sin(np.radians(reach)) * (rng.uniform(0.9, 1.5) if runs else rng.uniform(0.9, 1.1))
    # A walker is lowest with the legs apart. A runner is then in the air, and highest.
    lift = (rng.uniform(0.025, 0.09) + 0.5 * (1 - np.cos(np.radians(reach)))) * np.sin(phase) ** 2 if runs else 0.0
    pose.blend({"speed": speed, "lift": lift, "pitch": rng.uniform(5, 22) if runs else rng.uniform(0, 10)}, weight)
    pose.blend(
        {
            "twist": (rng.uniform(5, 18) if runs else rng.uniform(2, 8)) * np.sin(phase),
            "roll": rng.uniform(0, 3) * np.cos(phase),
        },
        weight,
    )
    for side, own in zip(SIDES, (phase, phase + np.pi), strict=True):
        lifted = ((1 + np.cos(own + 0.5)) / 2) ** (1.5 if runs else 3)
        legs = {"hip": reach * (np.sin(own) + 0.3), "knee": 6 + 14 * runs + knee * lifted}
        pose.blend(legs, weight, (side,))
        if runs or rng.random() < 0.75:  # or the hand carries something
            rise = -swing * np.sin(own) - 10 * runs
            pose.blend(_arm(rise, 0, rise + elbow, -20 * runs), weight, (side,))


def _after_striding(pose: Pose, rng: Rng, until_s: float, chance: float, runs: bool = False) -> Shown:
    """With this chance, makes the person walk or run until `until_s`."""
    if rng.random() > chance:
        return {}
    _stride(pose, rng, runs, 1 - pose.ramp(until_s - 0.2, 0.4))
    return {"run" if runs else "walk": pose.times_s < until_s}


def _gait(pose: Pose, rng: Rng, runs: bool) -> Shown:
    """Walks or runs, and may set off, stop or take the stairs."""
    edge = pose.ramp(rng.uniform(-0.6, 0.2), 0.6)
    weight = [np.ones_like(edge), edge, edge[::-1]][rng.choice(3, p=[0.8, 0.1, 0.1])]
    _stride(pose, rng, runs, weight)
    pose["turn"] = rng.normal(0, 15) * pose.times_s
    if rng.random() < 0.12:  # stairs lift the knees
        for side in SIDES:
            pose[side + "hip"] += 0.6 * pose[side + "knee"]
            pose[side + "knee"] *= 1.4
        pose["speed"] *= 0.6
        pose["lift"] += rng.choice([-0.4, 0.5, 0.5]) * np.cumsum(pose["speed"] * np.gradient(pose.times_s))
    return {"run" if runs else "walk": weight > 0.4}


def jump(pose: Pose, rng: Rng) -> Shown:
    """Hops, does jumping jacks, or jumps once."""
    kind = rng.choice(["hops", "jacks", "once"], p=[0.45, 0.2, 0.35])
    period_s = rng.uniform(1, 1.5) if kind == "once" else rng.uniform(0.42, 0.8)
    flight_s = rng.uniform(0.35, 0.65) if kind == "once" else rng.uniform(0.4, 0.62) * period_s
    clock = pose.times_s / period_s + (0.5 if kind == "once" else rng.uniform(0, 2))
    since_s = ((clock.clip(0, 1) if kind == "once" else clock % 1) - 0.5) * period_s
    airborne = (1 - (2 * since_s / flight_s) ** 2).clip(0)
    landed = ((np.abs(since_s) - flight_s / 2) / ((period_s - flight_s) / 2)).clip(0, 1)
    crouch = np.sin(landed * np.pi / (1 if kind == "once" else 2)) * (
        rng.uniform(50, 100) if kind == "once" else rng.uniform(20, 60)
    )
    knee = crouch + rng.uniform(0, 80 if kind == "once" else 25) * airborne
    pose.blend(
        {
            "lift": rng.uniform(0.55, 0.8) * flight_s**2 * airborne,
            "knee": knee,
            "hip": 0.6 * knee,
            "pitch": 0.3 * crouch,
        }
    )
    if kind == "jacks":
        opened = (1 - np.cos(np.pi * clock)) / 2
        pose.blend(
            {
                "spread": rng.uniform(10, 22) * opened,
                **_arm(10 + rng.uniform(110, 160) * opened, 90, 10 + rng.uniform(150, 195) * opened, 90),
            }
        )
        return {"jump": _always(pose)}
    rise = rng.uniform(0, 150 if kind == "once" else 40) * airborne - rng.uniform(0, 0.5) * crouch
    pose.blend(_arm(rise, rng.uniform(0, 60), rise + rng.uniform(10, 70), 0))
    pose["speed"] = (rng.random() < 0.55) * rng.uniform(0.3, 1.2) * (1 - rng.uniform(0.3, 0.9) * np.sqrt(landed))
    if kind == "hops":
        pose.blend({"knee": rng.uniform(60, 100)}, float(rng.random() < 0.2), _hands(rng, 0))
        if rng.random() < 0.2:
            pose["turn"] += 90
        return {"jump": _always(pose)}
    pose["speed"] *= landed < 0.7
    return _after_striding(pose, rng, -0.35 * period_s, 0.4, runs=True) | {"jump": landed < 0.8}


def bend(pose: Pose, rng: Rng) -> Shown:
    """Stoops or squats to reach something, and may straighten up again."""
    down_s = rng.uniform(0.5, 1.3)
    held_s = rng.uniform(0, 0.5)
    up_s = rng.uniform(0.5, 1.3)
    squat = rng.uniform(0, 1) ** 2
    start_s = -down_s * rng.uniform(0.5, 1)
    before = _after_striding(pose, rng, start_s, 0.2)
    depth = pose.ramp(start_s, down_s) - pose.ramp(start_s + down_s + held_s, up_s) * (rng.random() < 0.7)
    pitch = rng.uniform(65, 120) - 35 * squat
    pose.blend({"pitch": pitch, "hip": 18 + 80 * squat, "knee": 12 + 115 * squat, "nod": rng.uniform(-20, 25)}, depth)
    pose.blend(_arm(pitch + rng.uniform(-10, 30), 5, pitch + rng.uniform(0, 35), 0), depth, _hands(rng, 0.5))
    pose.blend({"roll": rng.uniform(-20, 20), "twist": rng.uniform(-25, 25)}, depth)
    if rng.random() < 0.35:  # with a step toward the thing
        pose.blend({"hip": rng.uniform(-35, 0), "knee": rng.uniform(10, 60)}, depth, _hands(rng, 0))
        pose["speed"] += rng.uniform(0, 0.4) * depth
    # Whoever is only seen to straighten up has not been seen to bend.
    goes_down = depth[0] < 0.8 * depth.max() or depth[-1] > depth[0]
    return before | {"bend" if goes_down else "other": depth > 0.04}


def _sitting(pose: Pose, rng: Rng, rises: bool) -> Shown:
    """Sits down, or stands up if `rises`."""
    length_s = rng.uniform(0.8, 2.2)
    progress = pose.ramp(-length_s / 2, length_s)
    seated = 1 - progress if rises else progress
    before = {} if rises else _after_striding(pose, rng, -length_s / 2, 0.15)
    pose.blend(_seat(rng), seated)
    leaning = np.sin(np.pi * seated.clip(0, 1) ** rng.uniform(1, 2))
    pose["pitch"] += rng.uniform(5, 55) * leaning
    pose["speed"] += rng.normal(0, 0.12) * leaning
    pose["turn"] += rng.normal(0, 20) * progress
    for side in SIDES:
        pose.blend(
            _arm(rng.uniform(-25, 45), rng.uniform(0, 40), rng.uniform(20, 95), rng.uniform(-30, 20)),
            np.maximum(seated, leaning),
            (side,),
        )
    return before | {"stand up" if rises else "sit": (progress > 0.02) & (progress < 0.98)}


def fall(pose: Pose, rng: Rng) -> Shown:
    """Topples or collapses, from standing, walking or sitting."""
    length_s = rng.uniform(0.55, 1.7)
    if rng.random() < 0.2:
        pose.blend(_seat(rng))
        before = {}
    else:
        before = _after_striding(pose, rng, -0.6 * length_s, 0.3)
    progress = ((pose.times_s / length_s + 0.6).clip(0, 1)) ** rng.uniform(1.4, 2.4)
    buckle = rng.uniform(10, 110) * np.sin(np.pi * rng.uniform(0.5, 0.95) * progress**0.7)
    pose.topples_to = rng.uniform(0, 360)
    if rng.random() < 0.4:  # the legs give way first, and then the trunk goes down
        sunk = pose.ramp(-0.6 * length_s, 0.65 * length_s)
        pose.blend(
            {"knee": rng.uniform(90, 145), "hip": rng.uniform(70, 125), "pitch": rng.uniform(0, 40)},
            sunk * (1 - 0.8 * progress**2),
        )
        pose.topples_to = rng.uniform(70, 290)
        buckle = pose["left_knee"]
    pose.blend(
        {"knee": buckle, "hip": rng.uniform(0.3, 0.9) * buckle, "pitch": rng.uniform(-10, 35)}, np.sqrt(progress)
    )
    pose.blend({"tilt": rng.uniform(70, 95), "twist": rng.uniform(-40, 40)}, progress)
    for side in SIDES:
        pose.blend(
            _arm(rng.uniform(30, 130), rng.uniform(0, 100), rng.uniform(40, 160), rng.uniform(-20, 90)),
            progress**0.7,
            (side,),
        )
    pose["speed"] *= 1 - progress
    return before | {"fall": pose.during(-0.4 * length_s, 0.4 * length_s + 0.2)}


def wave(pose: Pose, rng: Rng) -> Shown:
    """Waves with the whole arm or with the forearm."""
    if rng.random() < 0.12:
        _stride(pose, rng, runs=False)
    else:
        _maybe_seated(pose, rng)
    raised = pose.ramp(rng.uniform(-3, -0.3), 0.45)
    if rng.random() < 0.45:  # with the whole arm
        lift = (1 + np.sin(_cycle(pose, rng, rng.uniform(0.5, 1.3)))) / 2
        low = rng.uniform(15, 110)
        rise = low + (rng.uniform(145, 175) - low) * lift
        pose.blend(
            _arm(rise, rng.uniform(70, 95), rise + rng.uniform(0, 25) + rng.uniform(5, 55) * lift, rng.uniform(75, 95)),
            raised,
            _hands(rng, 0.55),
        )
    else:
        sway = np.sin(_cycle(pose, rng, rng.uniform(1.3, 3.2)))
        arm = _arm(
            rng.uniform(30, 140) + rng.uniform(0, 8) * sway,
            rng.uniform(30, 90),
            rng.uniform(155, 185) + rng.uniform(10, 35) * sway,
            rng.uniform(55, 100),
        )
        pose.blend(arm, raised, _hands(rng, 0.1))
    return {"wave": raised > 0.3}


def clap(pose: Pose, rng: Rng) -> Shown:
    """Claps, quickly or with wide swings."""
    wide = rng.random() < 0.25
    _maybe_seated(pose, rng)
    apart = np.abs(np.sin(_cycle(pose, rng, rng.uniform(0.8, 1.6) if wide else rng.uniform(1.8, 4.2)) / 2)) ** 1.3
    raised = pose.ramp(rng.uniform(-3, -0.4), 0.4)
    rise = rng.uniform(15, 75)
    reach = rng.uniform(60, 120) if wide else rng.uniform(15, 50)
    forearm = rng.uniform(85, 145)
    arm = _arm(
        rise + wide * 15 * apart,
        rng.uniform(0, 25) + 0.6 * reach * apart,
        forearm,
        rng.uniform(-48, -32) + reach * apart,
    )
    pose.blend(arm, raised)
    if not wide and rng.random() < 0.3:  # one hand beats on the other
        pose.blend(_arm(rise, 15, forearm - 20, -40), raised, _hands(rng, 0))
    return {"clap": raised > 0.5}


def kick(pose: Pose, rng: Rng) -> Shown:
    """Kicks once, often after a run-up."""
    (leg,) = _hands(rng, 0)
    pace_s = rng.uniform(0.16, 0.32)
    before = _after_striding(pose, rng, -2 * pace_s, 0.65, runs=rng.random() < 0.7)
    back = pose.ramp(-2.4 * pace_s, 1.5 * pace_s)
    out = pose.ramp(-0.7 * pace_s, 1.2 * pace_s)
    over = 1 - pose.ramp(rng.uniform(0.8, 1.3) * pace_s, 2 * pace_s)
    pose.blend({"hip": rng.uniform(-40, -10), "knee": rng.uniform(60, 110)}, back * over, (leg,))
    pose.blend(
        {"hip": rng.uniform(45, 115), "knee": rng.uniform(0, 25), "spread": rng.uniform(-25, 35)}, out * over, (leg,)
    )
    pose.blend({"pitch": rng.uniform(-25, 10), "twist": rng.uniform(-35, 35), "roll": rng.uniform(-18, 18)}, out * over)
    for side in SIDES:
        rise = rng.uniform(25, 95)
        pose.blend(
            _arm(rise, rng.uniform(40, 120), rise + rng.uniform(0, 40), rng.uniform(0, 90)), back * over, (side,)
        )
    pose["speed"] += bool(before) * rng.uniform(0, 0.7) * back * over
    return before | {"kick": pose.during(-2.2 * pace_s, 2.2 * pace_s)}


def throw(pose: Pose, rng: Rng) -> Shown:
    """Throws once, overarm or underarm."""
    (hand,) = _hands(rng, 0)
    wind_s = rng.uniform(0.35, 0.8)
    cast_s = rng.uniform(0.2, 0.4)
    sign = 1 if hand == SIDES[0] else -1
    force = rng.uniform(0.15, 1)
    other = SIDES[1] if hand == SIDES[0] else SIDES[0]
    wound = pose.ramp(-cast_s / 2 - wind_s, wind_s)
    over = 1 - pose.ramp(cast_s + rng.uniform(0, 0.3), 0.7)
    top = pose.ramp(-cast_s / 2, 0.6 * cast_s)
    cast = pose.ramp(0, 0.8 * cast_s)
    if rng.random() < 0.85:
        pose.blend(
            _arm(rng.uniform(75, 125), 50 + 90 * force, rng.uniform(170, 230), rng.uniform(-20, 20)),
            wound * over,
            (hand,),
        )
        pose.blend(_arm(rng.uniform(115, 150), rng.uniform(15, 50), rng.uniform(120, 160), 5), top * over, (hand,))
        pose.blend(_arm(100 - 55 * force, -35 * force, 95 - 55 * force, -50 * force), cast * over, (hand,))
    else:  # underarm
        pose.blend(_arm(rng.uniform(-70, -30), 0, rng.uniform(-60, -10), 0), wound * over, (hand,))
        pose.blend(_arm(rng.uniform(70, 120), 0, rng.uniform(90, 150), 0), top * over, (hand,))
    pose.blend({"twist": sign * 70 * force, "pitch": -15 * force}, wound * over)
    pose.blend(
        {"twist": -sign * 50 * force, "pitch": rng.uniform(15, 55) * force}, pose.ramp(-cast_s / 2, 1.3 * cast_s) * over
    )
    pose.blend(_arm(85 * force, 15, 100 * force, 0), wound * (1 - top), (other,))
    pose.blend({"hip": 45 * force, "knee": 40 * force}, wound * over, (other,))
    pose.blend({"hip": -35 * force, "knee": rng.uniform(10, 70) * force}, top * over, (hand,))
    pose["speed"] += 0.6 * force * wound * (1 - cast)
    return {"throw": pose.during(-cast_s / 2 - 0.8 * wind_s, cast_s + 0.25)}


def punch(pose: Pose, rng: Rng) -> Shown:
    """Throws a series of punches, as a boxer or as a brawler."""
    brawl = rng.uniform(0, 1) ** 2
    pose.blend(
        {
            **_arm(rng.uniform(15, 50), 15, rng.uniform(110, 160), -15),
            "knee": rng.uniform(5, 35),
            "pitch": rng.uniform(0, 20),
        }
    )
    pose.blend({"hip": rng.uniform(5, 30)}, sides=_hands(rng, 0))
    pace_s = rng.uniform(0.13, 0.3)
    first = rng.integers(2)
    turns = rng.random() < 0.8
    for number, start_s in enumerate(np.cumsum(pace_s * rng.uniform(1.5, 3.5, 16)) - 2.2):
        side = (first + number * turns) % 2
        out = pose.ramp(start_s, pace_s) - pose.ramp(start_s + pace_s, 1.3 * pace_s)
        rise = rng.uniform(70, 110)
        arm = _arm(rise, rng.uniform(-15, 10 + 50 * brawl), rise + rng.uniform(0, 15), rng.uniform(-10 - 50 * brawl, 0))
        pose.blend(arm, out, (SIDES[side],))
        pose.blend(
            {"twist": (2 * side - 1) * rng.uniform(5, 25 + 30 * brawl), "pitch": rng.uniform(3, 12 + 30 * brawl)}, out
        )
    if brawl > 0.3:
        pose["speed"] += 0.4 * brawl * _drift(pose, rng, 1.5)
        fidget(pose, rng, 12 * brawl)
    return {"punch": _always(pose)}


def rest(pose: Pose, rng: Rng) -> Shown:
    """Stands, sits or lies still."""
    _maybe_seated(pose, rng)
    if rng.random() < 0.08:  # lying down
        pose["tilt"] += 88
    return {}


def other(pose: Pose, rng: Rng) -> Shown:
    """Does something that is none of the named motions: gestures, turns, sways, glides or pedals."""
    kind = rng.choice(["gesture", "turn", "sway", "glide", "pedal"], p=[0.35, 0.12, 0.23, 0.18, 0.12])
    if kind == "gesture":
        _maybe_seated(pose, rng)
        if rng.random() < 0.2:  # lying down
            pose["tilt"] -= 88
        for side in _hands(rng, 0.4):
            for start_s in np.cumsum(rng.uniform(0.5, 1.2, 4)) - 2:
                pose.blend(
                    _arm(rng.uniform(5, 80), rng.uniform(-10, 70), rng.uniform(40, 150), rng.uniform(-70, 50)),
                    pose.ramp(start_s, rng.uniform(0.5, 1)),
                    (side,),
                )
    elif kind == "turn":
        pose["turn"] += rng.choice([-1, 1]) * rng.uniform(50, 200) * pose.times_s
        fidget(pose, rng, 5)
    elif kind == "sway":
        pitch = rng.uniform(0, 50)
        bent = rng.uniform(0, 40)
        pose.blend({"pitch": pitch, "hip": bent, "knee": 1.5 * bent})
        if rng.random() < 0.15:  # lying down
            pose["tilt"] -= 88
        fidget(pose, rng, rng.uniform(7, 16))
    elif kind == "glide":
        pose.blend({"speed": rng.uniform(0.3, 3), "pitch": rng.uniform(0, 40)})
        bent = rng.uniform(0, 70)
        pose.blend({"hip": bent, "knee": 1.3 * bent})
        fidget(pose, rng, rng.uniform(0, 6))
    else:
        phase = _cycle(pose, rng, rng.uniform(0.6, 1.5))
        pose.blend({"speed": rng.uniform(0.8, 3), "pitch": rng.uniform(10, 55), **_arm(75, 10, 90, 0)})
        for side, own in zip(SIDES, (phase, phase + np.pi), strict=True):
            pose.blend({"hip": 55 + 20 * np.sin(own), "knee": 75 + 35 * np.sin(own + 0.6)}, sides=(side,))
    return {"other": _always(pose)}


# Each movement comes with how often it is drawn.
MOVEMENTS: dict[str, tuple[Movement, float]] = {
    "still": (rest, 0.6),
    "other": (other, 2.0),
    "walk": (lambda pose, rng: _gait(pose, rng, runs=False), 2.0),
    "run": (lambda pose, rng: _gait(pose, rng, runs=True), 1.2),
    "jump": (jump, 1.3),
    "bend": (bend, 1.1),
    "sit": (lambda pose, rng: _sitting(pose, rng, rises=False), 1.2),
    "stand up": (lambda pose, rng: _sitting(pose, rng, rises=True), 1.2),
    "fall": (fall, 1.1),
    "wave": (wave, 1.2),
    "clap": (clap, 1.0),
    "kick": (kick, 1.0),
    "throw": (throw, 1.2),
    "punch": (punch, 1.0),
}
