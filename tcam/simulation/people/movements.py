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
    pose = Pose(times_s)
    pose.blend({"pitch": rng.uniform(-3, 8), "nod": rng.uniform(0, 25), "spread": rng.uniform(0, 7), "knee": 4})
    for side in SIDES:
        bent = rng.random() < 0.3
        forearm = (rng.uniform(60, 110), rng.uniform(-70, 20)) if bent else (rng.uniform(5, 30), 20)
        pose.blend(_arm(rng.uniform(5, 20), 70, *forearm), sides=(side,))
    return pose


def fidget(pose: Pose, rng: Rng, degrees: float) -> None:
    """Nobody holds a pose, or repeats a movement, exactly."""
    for name in [each for each in pose if each not in ("lift", "speed", "tilt")]:
        pose[name] = pose[name] + degrees * (2.5 if "arm" in name or name == "nod" else 0.7) * _drift(pose, rng, 0.9)


def _drift(pose: Pose, rng: Rng, hertz: float) -> np.ndarray:
    rates, phases = rng.random((2, 3, 1))
    return np.sin(2 * np.pi * (hertz * rates * pose.times_s + phases)).sum(axis=0) / 1.5


def _cycle(pose: Pose, rng: Rng, hertz: float) -> np.ndarray:
    return 2 * np.pi * (hertz * pose.times_s + rng.random()) + 0.3 * _drift(pose, rng, 0.6)


def _arm(*angles: float | np.ndarray) -> Angles:
    return dict(zip(ARM, angles, strict=True))


def _hands(rng: Rng, both: float) -> tuple[str, ...]:
    return SIDES if rng.random() < both else (SIDES[rng.integers(2)],)


def _always(pose: Pose) -> np.ndarray:
    return np.ones(len(pose.times_s), bool)


def _seat(rng: Rng) -> Angles:
    if rng.random() < 0.2:  # the floor
        return {"hip": rng.uniform(90, 135), "knee": rng.uniform(70, 150), "pitch": rng.uniform(-15, 30)}
    return {"hip": rng.uniform(70, 100), "knee": rng.uniform(65, 110), "pitch": rng.uniform(-12, 18)}


def _maybe_seated(pose: Pose, rng: Rng) -> None:
    pose.blend(_seat(rng), float(rng.random() < 0.35))


def _stride(pose: Pose, rng: Rng, runs: bool, weight: float | np.ndarray = 1.0) -> None:
    u = rng.uniform
    hertz, reach, knee = (u(1.25, 1.8), u(18, 42), u(60, 115)) if runs else (u(0.65, 1.1), u(12, 28), u(35, 65))
    if not runs and rng.random() < 0.15:  # a few slow steps in a room
        hertz, reach, knee = u(0.5, 0.8), u(8, 16), u(20, 45)
    phase, swing, elbow = _cycle(pose, rng, hertz), u(20, 55) if runs else u(3, 28), u(60, 105) if runs else u(5, 35)
    speed = 2 * hertz * np.sin(np.radians(reach)) * (u(0.9, 1.5) if runs else u(0.9, 1.1))
    # A walker is lowest with the legs apart. A runner is then in the air, and highest.
    lift = (u(0.025, 0.09) + 0.5 * (1 - np.cos(np.radians(reach)))) * np.sin(phase) ** 2 if runs else 0.0
    pose.blend({"speed": speed, "lift": lift, "pitch": u(5, 22) if runs else u(0, 10)}, weight)
    pose.blend({"twist": (u(5, 18) if runs else u(2, 8)) * np.sin(phase), "roll": u(0, 3) * np.cos(phase)}, weight)
    for side, own in zip(SIDES, (phase, phase + np.pi), strict=True):
        lifted = ((1 + np.cos(own + 0.5)) / 2) ** (1.5 if runs else 3)
        legs = {"hip": reach * (np.sin(own) + 0.3), "knee": 6 + 14 * runs + knee * lifted}
        pose.blend(legs, weight, (side,))
        if runs or rng.random() < 0.75:  # or the hand carries something
            rise = -swing * np.sin(own) - 10 * runs
            pose.blend(_arm(rise, 0, rise + elbow, -20 * runs), weight, (side,))


def _after_striding(pose: Pose, rng: Rng, until_s: float, chance: float, runs: bool = False) -> Shown:
    if rng.random() > chance:
        return {}
    _stride(pose, rng, runs, 1 - pose.ramp(until_s - 0.2, 0.4))
    return {"run" if runs else "walk": pose.times_s < until_s}


def _gait(pose: Pose, rng: Rng, runs: bool) -> Shown:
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
    u, kind = rng.uniform, rng.choice(["hops", "jacks", "once"], p=[0.45, 0.2, 0.35])
    period_s = u(1, 1.5) if kind == "once" else u(0.42, 0.8)
    flight_s = u(0.35, 0.65) if kind == "once" else u(0.4, 0.62) * period_s
    clock = pose.times_s / period_s + (0.5 if kind == "once" else u(0, 2))
    since_s = ((clock.clip(0, 1) if kind == "once" else clock % 1) - 0.5) * period_s
    airborne = (1 - (2 * since_s / flight_s) ** 2).clip(0)
    landed = ((np.abs(since_s) - flight_s / 2) / ((period_s - flight_s) / 2)).clip(0, 1)
    crouch = np.sin(landed * np.pi / (1 if kind == "once" else 2)) * (u(50, 100) if kind == "once" else u(20, 60))
    knee = crouch + u(0, 80 if kind == "once" else 25) * airborne
    pose.blend({"lift": u(0.55, 0.8) * flight_s**2 * airborne, "knee": knee, "hip": 0.6 * knee, "pitch": 0.3 * crouch})
    if kind == "jacks":
        opened = (1 - np.cos(np.pi * clock)) / 2
        pose.blend({"spread": u(10, 22) * opened, **_arm(10 + u(110, 160) * opened, 90, 10 + u(150, 195) * opened, 90)})
        return {"jump": _always(pose)}
    rise = u(0, 150 if kind == "once" else 40) * airborne - u(0, 0.5) * crouch
    pose.blend(_arm(rise, u(0, 60), rise + u(10, 70), 0))
    pose["speed"] = (rng.random() < 0.55) * u(0.3, 1.2) * (1 - u(0.3, 0.9) * np.sqrt(landed))
    if kind == "hops":
        pose.blend({"knee": u(60, 100)}, float(rng.random() < 0.2), _hands(rng, 0))
        pose["turn"] += 90 * (rng.random() < 0.2)
        return {"jump": _always(pose)}
    pose["speed"] *= landed < 0.7
    return _after_striding(pose, rng, -0.35 * period_s, 0.4, runs=True) | {"jump": landed < 0.8}


def bend(pose: Pose, rng: Rng) -> Shown:
    u = rng.uniform
    down_s, held_s, up_s, squat = u(0.5, 1.3), u(0, 0.5), u(0.5, 1.3), u(0, 1) ** 2
    start_s = -down_s * u(0.5, 1)
    before = _after_striding(pose, rng, start_s, 0.2)
    depth = pose.ramp(start_s, down_s) - pose.ramp(start_s + down_s + held_s, up_s) * (rng.random() < 0.7)
    pitch = u(65, 120) - 35 * squat
    pose.blend({"pitch": pitch, "hip": 18 + 80 * squat, "knee": 12 + 115 * squat, "nod": u(-20, 25)}, depth)
    pose.blend(_arm(pitch + u(-10, 30), 5, pitch + u(0, 35), 0), depth, _hands(rng, 0.5))
    pose.blend({"roll": u(-20, 20), "twist": u(-25, 25)}, depth)
    if rng.random() < 0.35:  # with a step toward the thing
        pose.blend({"hip": u(-35, 0), "knee": u(10, 60)}, depth, _hands(rng, 0))
        pose["speed"] += u(0, 0.4) * depth
    shown = depth > 0.04
    # Whoever is only seen to straighten up has not been seen to bend.
    return before | {"bend" if depth[0] < 0.8 * depth.max() or depth[-1] > depth[0] else "other": shown}


def _sitting(pose: Pose, rng: Rng, rises: bool) -> Shown:
    u, length_s = rng.uniform, rng.uniform(0.8, 2.2)
    progress = pose.ramp(-length_s / 2, length_s)
    seated = 1 - progress if rises else progress
    before = {} if rises else _after_striding(pose, rng, -length_s / 2, 0.15)
    pose.blend(_seat(rng), seated)
    leaning = np.sin(np.pi * seated.clip(0, 1) ** u(1, 2))
    pose["pitch"] += u(5, 55) * leaning
    pose["speed"] += rng.normal(0, 0.12) * leaning
    pose["turn"] += rng.normal(0, 20) * progress
    for side in SIDES:
        pose.blend(_arm(u(-25, 45), u(0, 40), u(20, 95), u(-30, 20)), np.maximum(seated, leaning), (side,))
    return before | {"stand up" if rises else "sit": (progress > 0.02) & (progress < 0.98)}


def fall(pose: Pose, rng: Rng) -> Shown:
    u, length_s = rng.uniform, rng.uniform(0.55, 1.7)
    if rng.random() < 0.2:
        pose.blend(_seat(rng))
        before = {}
    else:
        before = _after_striding(pose, rng, -0.6 * length_s, 0.3)
    progress = ((pose.times_s / length_s + 0.6).clip(0, 1)) ** u(1.4, 2.4)
    buckle = u(10, 110) * np.sin(np.pi * u(0.5, 0.95) * progress**0.7)
    pose.topples_to = u(0, 360)
    if rng.random() < 0.4:  # the legs give way first, and then the trunk goes down
        sunk = pose.ramp(-0.6 * length_s, 0.65 * length_s)
        pose.blend({"knee": u(90, 145), "hip": u(70, 125), "pitch": u(0, 40)}, sunk * (1 - 0.8 * progress**2))
        pose.topples_to, buckle = u(70, 290), pose["left_knee"]
    pose.blend({"knee": buckle, "hip": u(0.3, 0.9) * buckle, "pitch": u(-10, 35)}, np.sqrt(progress))
    pose.blend({"tilt": u(70, 95), "twist": u(-40, 40)}, progress)
    for side in SIDES:
        pose.blend(_arm(u(30, 130), u(0, 100), u(40, 160), u(-20, 90)), progress**0.7, (side,))
    pose["speed"] *= 1 - progress
    return before | {"fall": pose.during(-0.4 * length_s, 0.4 * length_s + 0.2)}


def wave(pose: Pose, rng: Rng) -> Shown:
    u = rng.uniform
    if rng.random() < 0.12:
        _stride(pose, rng, runs=False)
    else:
        _maybe_seated(pose, rng)
    raised = pose.ramp(u(-3, -0.3), 0.45)
    if rng.random() < 0.45:  # with the whole arm
        lift, low = (1 + np.sin(_cycle(pose, rng, u(0.5, 1.3)))) / 2, u(15, 110)
        rise = low + (u(145, 175) - low) * lift
        pose.blend(_arm(rise, u(70, 95), rise + u(0, 25) + u(5, 55) * lift, u(75, 95)), raised, _hands(rng, 0.55))
    else:
        sway = np.sin(_cycle(pose, rng, u(1.3, 3.2)))
        arm = _arm(u(30, 140) + u(0, 8) * sway, u(30, 90), u(155, 185) + u(10, 35) * sway, u(55, 100))
        pose.blend(arm, raised, _hands(rng, 0.1))
    return {"wave": raised > 0.3}


def clap(pose: Pose, rng: Rng) -> Shown:
    u, wide = rng.uniform, rng.random() < 0.25
    _maybe_seated(pose, rng)
    apart = np.abs(np.sin(_cycle(pose, rng, u(0.8, 1.6) if wide else u(1.8, 4.2)) / 2)) ** 1.3
    raised, rise, reach = pose.ramp(u(-3, -0.4), 0.4), u(15, 75), u(60, 120) if wide else u(15, 50)
    forearm = u(85, 145)
    arm = _arm(rise + wide * 15 * apart, u(0, 25) + 0.6 * reach * apart, forearm, u(-48, -32) + reach * apart)
    pose.blend(arm, raised)
    if not wide and rng.random() < 0.3:  # one hand beats on the other
        pose.blend(_arm(rise, 15, forearm - 20, -40), raised, _hands(rng, 0))
    return {"clap": raised > 0.5}


def kick(pose: Pose, rng: Rng) -> Shown:
    u, (leg,), pace_s = rng.uniform, _hands(rng, 0), rng.uniform(0.16, 0.32)
    before = _after_striding(pose, rng, -2 * pace_s, 0.65, runs=rng.random() < 0.7)
    back, out = pose.ramp(-2.4 * pace_s, 1.5 * pace_s), pose.ramp(-0.7 * pace_s, 1.2 * pace_s)
    over = 1 - pose.ramp(u(0.8, 1.3) * pace_s, 2 * pace_s)
    pose.blend({"hip": u(-40, -10), "knee": u(60, 110)}, back * over, (leg,))
    pose.blend({"hip": u(45, 115), "knee": u(0, 25), "spread": u(-25, 35)}, out * over, (leg,))
    pose.blend({"pitch": u(-25, 10), "twist": u(-35, 35), "roll": u(-18, 18)}, out * over)
    for side in SIDES:
        pose.blend(_arm(rise := u(25, 95), u(40, 120), rise + u(0, 40), u(0, 90)), back * over, (side,))
    pose["speed"] += bool(before) * u(0, 0.7) * back * over
    return before | {"kick": pose.during(-2.2 * pace_s, 2.2 * pace_s)}


def throw(pose: Pose, rng: Rng) -> Shown:
    u, (hand,), wind_s, cast_s = rng.uniform, _hands(rng, 0), rng.uniform(0.35, 0.8), rng.uniform(0.2, 0.4)
    sign, force, other = 1 if hand == SIDES[0] else -1, u(0.15, 1), SIDES[hand == SIDES[0]]
    wound, over = pose.ramp(-cast_s / 2 - wind_s, wind_s), 1 - pose.ramp(cast_s + u(0, 0.3), 0.7)
    top, cast = pose.ramp(-cast_s / 2, 0.6 * cast_s), pose.ramp(0, 0.8 * cast_s)
    if rng.random() < 0.85:
        pose.blend(_arm(u(75, 125), 50 + 90 * force, u(170, 230), u(-20, 20)), wound * over, (hand,))
        pose.blend(_arm(u(115, 150), u(15, 50), u(120, 160), 5), top * over, (hand,))
        pose.blend(_arm(100 - 55 * force, -35 * force, 95 - 55 * force, -50 * force), cast * over, (hand,))
    else:  # underarm
        pose.blend(_arm(u(-70, -30), 0, u(-60, -10), 0), wound * over, (hand,))
        pose.blend(_arm(u(70, 120), 0, u(90, 150), 0), top * over, (hand,))
    pose.blend({"twist": sign * 70 * force, "pitch": -15 * force}, wound * over)
    pose.blend({"twist": -sign * 50 * force, "pitch": u(15, 55) * force}, pose.ramp(-cast_s / 2, 1.3 * cast_s) * over)
    pose.blend(_arm(85 * force, 15, 100 * force, 0), wound * (1 - top), (other,))
    pose.blend({"hip": 45 * force, "knee": 40 * force}, wound * over, (other,))
    pose.blend({"hip": -35 * force, "knee": u(10, 70) * force}, top * over, (hand,))
    pose["speed"] += 0.6 * force * wound * (1 - cast)
    return {"throw": pose.during(-cast_s / 2 - 0.8 * wind_s, cast_s + 0.25)}


def punch(pose: Pose, rng: Rng) -> Shown:
    u, brawl = rng.uniform, rng.uniform(0, 1) ** 2
    pose.blend({**_arm(u(15, 50), 15, u(110, 160), -15), "knee": u(5, 35), "pitch": u(0, 20)})
    pose.blend({"hip": u(5, 30)}, sides=_hands(rng, 0))
    pace_s, first, turns = u(0.13, 0.3), rng.integers(2), rng.random() < 0.8
    for number, start_s in enumerate(np.cumsum(pace_s * rng.uniform(1.5, 3.5, 16)) - 2.2):
        side = (first + number * turns) % 2
        out = pose.ramp(start_s, pace_s) - pose.ramp(start_s + pace_s, 1.3 * pace_s)
        pose.blend(
            _arm(rise := u(70, 110), u(-15, 10 + 50 * brawl), rise + u(0, 15), u(-10 - 50 * brawl, 0)),
            out,
            (SIDES[side],),
        )
        pose.blend({"twist": (2 * side - 1) * u(5, 25 + 30 * brawl), "pitch": u(3, 12 + 30 * brawl)}, out)
    if brawl > 0.3:
        pose["speed"] += 0.4 * brawl * _drift(pose, rng, 1.5)
        fidget(pose, rng, 12 * brawl)
    return {"punch": _always(pose)}


def rest(pose: Pose, rng: Rng) -> Shown:
    _maybe_seated(pose, rng)
    pose["tilt"] += 88 * (rng.random() < 0.08)
    return {}


def other(pose: Pose, rng: Rng) -> Shown:
    """What people do that is none of the named motions: they gesture, reach, turn, sway, glide and pedal."""
    u, kind = rng.uniform, rng.choice(["gesture", "turn", "sway", "glide", "pedal"], p=[0.35, 0.12, 0.23, 0.18, 0.12])
    if kind == "gesture":
        _maybe_seated(pose, rng)
        pose["tilt"] -= 88 * (rng.random() < 0.2)
        for side in _hands(rng, 0.4):
            for start_s in np.cumsum(rng.uniform(0.5, 1.2, 4)) - 2:
                pose.blend(_arm(u(5, 80), u(-10, 70), u(40, 150), u(-70, 50)), pose.ramp(start_s, u(0.5, 1)), (side,))
    elif kind == "turn":
        pose["turn"] += rng.choice([-1, 1]) * u(50, 200) * pose.times_s
        fidget(pose, rng, 5)
    elif kind == "sway":
        pose.blend({"pitch": u(0, 50), "hip": (bent := u(0, 40)), "knee": 1.5 * bent})
        pose["tilt"] -= 88 * (rng.random() < 0.15)
        fidget(pose, rng, u(7, 16))
    elif kind == "glide":
        pose.blend({"speed": u(0.3, 3), "pitch": u(0, 40), "hip": (bent := u(0, 70)), "knee": 1.3 * bent})
        fidget(pose, rng, u(0, 6))
    else:
        phase = _cycle(pose, rng, u(0.6, 1.5))
        pose.blend({"speed": u(0.8, 3), "pitch": u(10, 55), **_arm(75, 10, 90, 0)})
        for side, own in zip(SIDES, (phase, phase + np.pi), strict=True):
            pose.blend({"hip": 55 + 20 * np.sin(own), "knee": 75 + 35 * np.sin(own + 0.6)}, sides=(side,))
    return {"other": _always(pose)}


# Each with how often it is drawn.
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
