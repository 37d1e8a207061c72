"""Made-up wind, and made-up sounds that rumble like it. They widen what the few recordings can teach."""

from collections.abc import Callable

import numpy as np

from shaping import (
    LENGTH,
    RATE,
    SLOW_TIME,
    TIME,
    Random,
    Signal,
    colour,
    convolved,
    envelope,
    filtered,
    gain,
    high_pass,
    log_uniform,
    low_pass,
    noise,
    reverberant,
    stretched,
    tilt,
    unit,
    wander,
    white,
)


def wind(random: Random) -> Signal:
    """Eddies of every size shake all bands together, and a stronger gust reaches higher."""
    eddies = ((2.0, 0, 7), (0.35, 1, 5), (0.07, 1, 4), (0.015, 0.5, 3))
    level = np.sum([random.uniform(least, most) * wander(random, seconds) for seconds, least, most in eddies], axis=0)
    level *= random.uniform(0.7, 1.7)
    corner = log_uniform(random, 70, 650)
    shape = tilt(random.uniform(-7, 0)) + low_pass(corner, random.uniform(1.2, 3.2)) + colour(random, 1.5)
    hiss_db = np.interp(np.log(corner), np.log([70, 650]), [-60, -42]) + random.uniform(-15, 8)
    shape = np.maximum(shape, hiss_db + tilt(random.uniform(-8, -2)))
    lower, upper, brightening = corner * 0.8, corner * 2.5, random.uniform(0.05, 0.35)
    bands = (low_pass(lower, 2), high_pass(lower, 2) + low_pass(upper, 2), high_pass(upper, 2))
    sound = np.zeros(LENGTH, np.float32)
    for place, band in enumerate(bands):
        own = (1 + (place - 0.5) * brightening) * (level - level.mean()) + random.uniform(0, 1.5) * wander(random, 0.05)
        sound += filtered(white(random) * envelope(own), shape + band)
    return unit(sound)


def swell(random: Random, most_db: float) -> Signal:
    return envelope(random.uniform(0, most_db) * wander(random, log_uniform(random, 0.8, 4)))


def rumble(random: Random) -> Signal:
    """Traffic, a jet, a fan or a cabin: many sources far away, often with resonances and a hum."""
    shape = low_pass(log_uniform(random, 30, 1500), random.uniform(0.5, 2)) + tilt(random.uniform(-4, 0))
    sound = noise(random, shape + colour(random, 3) + colour(random, random.uniform(0, 4), 0.15))
    if random.random() < 0.4:
        sound = reverberant(random, sound, log_uniform(random, 0.05, 0.5), random.uniform(-10, 5))
    for _ in range(random.choice([0, 0, 1, 3])):
        sound += gain(random.uniform(-25, 0)) * np.sin(TIME * np.float32(2 * np.pi * log_uniform(random, 30, 900)))
    return unit(sound * swell(random, 6))


def surf(random: Random) -> Signal:
    waves = random.uniform(2, 8) * wander(random, log_uniform(random, 0.6, 3)) + wander(random, 0.15)
    roar = noise(random, low_pass(log_uniform(random, 150, 900), random.uniform(0.7, 1.6)) + colour(random, 3))
    foam = noise(random, high_pass(600, 1) + tilt(random.uniform(-5, 0))) * gain(random.uniform(-18, 0))
    return unit(roar * envelope(waves) + foam * envelope(np.roll(waves, random.integers(400))))


def engine(random: Random) -> Signal:
    """Pistons or rotor blades: uneven pulses through a resonant body, and noise that throbs with them."""
    hz = log_uniform(random, 7, 140) * np.exp(log_uniform(random, 0.002, 0.2) * wander(random, 2.5))
    turns = np.cumsum(stretched(hz), dtype=np.float64) / RATE
    places = np.flatnonzero(np.diff(turns.astype(int)))
    pulses, cylinders = np.zeros(LENGTH, np.float32), random.uniform(0.5, 1, random.integers(1, 7))
    pulses[places] = np.resize(cylinders, len(places)) * random.normal(1, random.uniform(0, 0.3), len(places))
    body = low_pass(log_uniform(random, 60, 1500), random.uniform(0.6, 2)) + colour(random, 4, 0.5)
    ringing = reverberant(random, filtered(pulses, body), log_uniform(random, 0.01, 0.2), random.uniform(-10, 10))
    throb = np.exp(random.uniform(0, 1.5) * np.cos((2 * np.pi * (turns % 1)).astype(np.float32)))
    rush = noise(random, low_pass(log_uniform(random, 100, 2500), random.uniform(0.6, 2)) + colour(random, 3))
    sound = ringing + unit(rush * throb) * gain(random.uniform(-18, 8))
    return unit(sound * swell(random, 5) * envelope(random.uniform(0, 1.5) * wander(random, 0.2)))


def impulses(random: Random, per_second: float, spread_db: float) -> Signal:
    sound, count = np.zeros(LENGTH, np.float32), max(1, int(per_second * LENGTH / RATE))
    sizes = random.choice([-1, 1], count) * 10 ** random.normal(0, spread_db / 20, count)
    sound[random.integers(LENGTH, size=count)] = sizes
    return sound


def patter(random: Random, per_second: float, spread_db: float) -> Signal:
    shape = high_pass(log_uniform(random, 200, 2500), random.uniform(0.5, 2)) + colour(random, 4)
    drops = filtered(impulses(random, per_second, spread_db), shape)
    return reverberant(random, drops, log_uniform(random, 0.004, 0.1), random.uniform(-5, 10))


def rain(random: Random) -> Signal:
    drops = patter(random, log_uniform(random, 50, 4000), random.uniform(3, 9))
    return unit(drops * swell(random, 2) + gain(random.uniform(-25, 5)) * noise(random, tilt(-4) + colour(random, 4)))


def fire(random: Random) -> Signal:
    flames = noise(random, low_pass(log_uniform(random, 30, 250), random.uniform(1, 2.2)) + colour(random, 3))
    flicker = random.uniform(0.5, 4) * wander(random, log_uniform(random, 0.1, 1))
    flames = unit(flames * envelope(flicker + random.uniform(0, 2.5) * wander(random, 0.05)))
    crackle = patter(random, log_uniform(random, 5, 200), random.uniform(6, 12)) * gain(random.uniform(-28, 3))
    return unit(flames + crackle + noise(random, colour(random, 3)) * gain(random.uniform(-50, -25)))


def thunder(random: Random) -> Signal:
    """Claps that echo and die away, the highs first, often in rain."""
    power, start = np.full(len(SLOW_TIME), 1e-5), random.uniform(-3, 2)
    for delay in (0, *random.exponential(1.5, random.integers(1, 8))):
        since = SLOW_TIME - start - delay
        rise, decay = log_uniform(random, 0.02, 0.5), log_uniform(random, 0.25, 1.8)
        power += gain(random.uniform(-20, 0)) * np.clip(since / rise, 0, 1) ** 2 * np.exp(-np.maximum(since, 0) / decay)
    level = 10 * np.log10(power / power.max()) + random.uniform(1, 4) * wander(random, log_uniform(random, 0.08, 0.4))
    corner, order = log_uniform(random, 60, 400), random.uniform(1.3, 3)
    low = noise(random, low_pass(corner, order) + colour(random, 3)) * envelope(level)
    cracks = impulses(random, log_uniform(random, 60, 2000), 6)
    high = unit(filtered(cracks, low_pass(corner * 3, order))) * envelope(1.5 * level) * gain(random.uniform(-25, 0))
    sound = reverberant(random, low + high, random.uniform(0.6, 2.5), random.uniform(-15, 6))
    return unit(sound + rain(random) * gain(random.uniform(-35, -3))) if random.random() < 0.7 else sound


def knocks(random: Random) -> Signal:
    """Footsteps, doors, a drum, a heart or a hand on the device."""
    if random.random() < 0.5:
        hits = impulses(random, log_uniform(random, 0.4, 10), 6)
    else:
        gaps = log_uniform(random, 0.12, 1) * random.normal(1, random.uniform(0, 0.1), 60)
        places, hits = (np.cumsum(gaps) * RATE).astype(int), np.zeros(LENGTH, np.float32)
        hits[places[places < LENGTH]] = random.uniform(0.4, 1, int(np.sum(places < LENGTH)))
    decay = np.exp(-np.minimum(TIME[: RATE // 2] / log_uniform(random, 0.006, 0.12), 30))
    modes = np.sum([np.sin(2 * np.pi * log_uniform(random, 40, 600) * TIME[: RATE // 2]) for _ in range(3)], axis=0)
    scuffs = convolved(np.abs(hits), decay) * white(random) * gain(random.uniform(-10, 15))
    shape = low_pass(log_uniform(random, 80, 2500), random.uniform(0.8, 2)) + colour(random, 4, 0.5)
    sound = filtered(convolved(hits, modes * decay) + scuffs, shape)
    return reverberant(random, sound, log_uniform(random, 0.1, 1.5), random.uniform(-5, 20))


def breathing(random: Random) -> Signal:
    """Or snoring and growling, when the breath flutters at a pitch."""
    breaths = np.maximum(np.sin(SLOW_TIME * 2 * np.pi / log_uniform(random, 0.4, 4) + random.uniform(0, 7)), 0)
    sound = white(random) * stretched(breaths ** random.uniform(0.5, 2))
    formants = colour(random, 7, 0.35) + low_pass(log_uniform(random, 600, 4000), 1)
    if random.random() < 0.5:
        return unit(filtered(sound, formants + high_pass(log_uniform(random, 200, 900), 1)))
    hz = log_uniform(random, 25, 160) * np.exp(0.15 * wander(random, 0.4) + 0.04 * wander(random, 0.02))
    flutter = np.exp(random.uniform(2, 6) * (np.cos(np.cumsum(stretched(hz)) * np.float32(2 * np.pi / RATE)) - 1))
    return unit(filtered((sound + random.uniform(0, 3) * stretched(breaths)) * flutter, formants + tilt(-3)))


# Each with how often it is drawn.
WINDLESS: dict[Callable[[Random], Signal], float] = {
    rumble: 4,
    surf: 1.5,
    engine: 4,
    rain: 1,
    fire: 2.5,
    thunder: 3,
    knocks: 2,
    breathing: 1,
}
