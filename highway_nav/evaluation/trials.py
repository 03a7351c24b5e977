"""Which episodes a policy is scored on."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count, cycle, groupby, islice
from typing import Any, NamedTuple

from highway_nav.sim.scenes.pool import Pool
from highway_nav.sim.scenes.scene import CompiledScene

DEFAULT_EPISODES = 200


class Trial(NamedTuple):
    """All that fixes how an episode starts."""

    seed: int
    map: int
    agents: int
    tracks: tuple[int, ...] = ()  # of a log, one for each agent; or none, for drawn starts
    scene: Any = None  # Once it is loaded, this keeps it in memory until the episode has run.


def drawn_trials(maps: Sequence[int], agents: int, seed: int, episodes: int | None) -> Iterator[Trial]:
    """On the maps in turn."""
    seeds = range(seed, seed + (episodes or DEFAULT_EPISODES))
    return (Trial(own, number, agents) for own, number in zip(seeds, cycle(maps)))


def scene_trials(
    pool: Pool,
    maps: Sequence[int],
    together: int | None,
    seed: int,
    episodes: int | None,
    on_skip: Callable[[str], None],
) -> Iterator[Trial]:
    """Each controllable car of each log once, and a drawn trip on each bare map.

    Where no scene has such a car, they are all taken in turn for as many episodes as on generated maps.

    :param together: how many cars of a log are controlled at once, at most. None is all
    """
    trials = _unseeded(pool, maps, together, episodes or DEFAULT_EPISODES, on_skip)
    return (trial._replace(seed=own) for trial, own in zip(islice(trials, episodes), count(seed)))


def _unseeded(
    pool: Pool, maps: Sequence[int], together: int | None, least: int, on_skip: Callable[[str], None]
) -> Iterator[Trial]:
    bare, driverless, has_cars, agents = list[int](), list[int](), False, pool.agents
    failure: Exception | None = None
    for number in maps:
        trying = pool.copy()
        try:
            slot = trying.load(0, number, may_skip=False)
        except (ValueError, OSError) as error:
            on_skip(f"scene {number}: {error}")
            failure = error
            continue
        scene = trying.scenes[slot]
        if len(scene.log.drivers):
            has_cars = True
            yield from (Trial(0, number, len(group), group, scene) for group in _groups(scene, together))
        elif len(scene.log.tracks):
            driverless.append(number)
        else:
            bare.append(number)
            yield Trial(0, number, agents, (), scene)
    if has_cars:
        for number in driverless:
            on_skip(f"scene {number}: its log has no car that can be taken over")
    elif bare or driverless:
        turns = islice(cycle(driverless + bare), max(least - len(bare), len(driverless)))
        yield from (Trial(0, number, agents) for number in turns)
    elif failure is not None:
        raise failure


def _groups(scene: CompiledScene, together: int | None) -> Iterator[tuple[int, ...]]:
    """Cars share an episode only if they can be taken over from the same step."""
    first_open = scene.log.tracks["first_open"].tolist().__getitem__
    for _, alike in groupby(sorted(scene.log.drivers.tolist(), key=first_open), first_open):
        while group := tuple(islice(alike, together)):
            yield group
