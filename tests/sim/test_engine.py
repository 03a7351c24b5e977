"""A task of the tests' own on the engine, and random calls and interrupts that must never crash it."""

import copy
import gc
import pickle
import sys
import tracemalloc
from contextlib import suppress
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

import highway_nav
from highway_nav import RandomRoadEnv
from highway_nav.compiler.bundle import record_rows, records
from highway_nav.compiler.jit import helper
from highway_nav.envs.vector import NavVectorEnv
from highway_nav.sim.batch import scene_of
from highway_nav.sim.engine.task import Task, same_names
from highway_nav.sim.keys import Parameters, real, weight
from highway_nav.sim.vehicles.goals import draw_trip
from highway_nav.sim.vehicles.placing import stand_on
from tests.driving import logged, scene, town, track
from tests.scenes import exit_map, ring_map

PACKAGE = str(Path(highway_nav.__file__).parent)


class SprintTerms(Parameters):
    time_reward: float = weight(-1.0)


class SprintParameters(Parameters):
    weights: SprintTerms
    top_speed: float = real(2.0, 0)


class Sprint(Task):
    """Get up to a speed."""

    parameters_type, terms_type = SprintParameters, SprintTerms
    parameters, terms, infos = records(SprintParameters), record_rows(SprintTerms), same_names("is_success")

    @helper
    def start(self, index, number, is_placed):
        world, car = self.batch.worlds[index], self.batch.cars[index, number]
        stand_on(
            scene_of(self.batch, world), car, draw_trip(scene_of(self.batch, world), world, car, 250.0, 500.0)
        )

    @helper
    def after_tick(self, index, number):
        self.terms[index, number].time_reward += self.batch.worlds[index].dt

    @helper
    def after_action(self, index, number):
        outcome, speed = self.batch.outcomes[index, number], self.batch.cars[index, number].speed
        outcome.terminated = outcome.is_success = speed >= self.parameters[index].top_speed


class SprintEnv(RandomRoadEnv):
    task_class = Sprint


def test_a_new_task_gets_config_keys_batches_and_curricula_from_the_engine():
    envs = NavVectorEnv(SprintEnv, 2, {"num_maps": 1, "time_reward": -10})
    envs.configure_worlds({"top_speed": 0.9}, worlds=[1])
    envs.reset(seed=0)
    steps = [envs.step([(1, 0)] * 2) for _ in range(4)]
    assert [step[2].tolist() for step in steps] == [[0, 0], [0, 1], [0, 0], [1, 0]]
    assert steps[0][1] == pytest.approx([-1, -1]) and steps[-1][4]["is_success"][0]


@pytest.mark.parametrize("use", ["goals", "pictures", "network", "elements"])
def test_max_map_bytes_bounds_all_that_is_kept_for_maps(use):
    limit, rng = 6 << 20, np.random.default_rng(0)
    config = {
        "num_maps": 8,
        "map_seed": 300 + ord(use[0]) * 8,
        "generation_params": {"target_num_endpoints": 15},
    }
    config |= {"observation": {"type": "RoadGraph"}} if use == "elements" else {}
    env = town(**config, vehicles_count=0, max_map_bytes=limit, screen_width=50, screen_height=50)
    env.render_mode = "rgb_array"
    uses = {
        "goals": lambda: [env.set_goal(point[:2]) for point in rng.choice(env.road_map.points, 40)],
        "pictures": env.render,
        "network": lambda: env.vehicle.lane,
        "elements": list,
    }
    uses[use]()
    tracemalloc.start()
    for number in [*range(8), 0]:
        env.reset(options={"map": number})
        uses[use]()
    env.reset(options={"map": 0})
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert limit / 3 < held < limit


def test_vehicles_count_adds_cars_to_a_log():
    log = logged(track("ego", 10, 0, 10), track("other", 40, 3.5, 10))
    counts = [len(scene(log, vehicles_count=count).road.vehicles) for count in (None, 0, 7)]
    assert counts == [2, 2, 9]
    car = scene(log, initial_speed=3, vehicle_length=4).vehicle
    assert (car.speed, car.LENGTH, car.WIDTH) == (3, 4, 1.9) and scene(log).vehicle.speed == 10


def interrupted(call, lines):
    """Ctrl-C, after so many lines of the package have run on this thread."""

    def trace(frame, event, _):
        nonlocal lines
        if not frame.f_code.co_filename.startswith((f"{PACKAGE}/sim/engine", f"{PACKAGE}/envs")):
            return None
        lines -= event == "line"
        if lines == 0:
            raise KeyboardInterrupt
        return trace

    before = sys.gettrace()
    sys.settrace(trace if lines else before)
    try:
        with suppress(KeyboardInterrupt, gym.error.ResetNeeded, ValueError):
            call()
    finally:
        sys.settrace(before)


SCENES = [
    exit_map(),
    ring_map(),
    logged(*(track(str(n), 10 + 25 * n, 3.5 * (n % 2), 10) for n in range(14))),
]
worlds, points = st.integers(0, 2), st.sampled_from([(20, 0), (300, 3.5), (700, 0), (80, 0), (0, 83)])
changes = st.sampled_from(
    [
        {"vehicles_count": 0},
        {"vehicles_count": 25, "duration": 0.2},
        {"maps": [1, 2], "goal_distance": 50},
        {"scenarios": SCENES[::-1], "reactive": True},
        {"randomize": {"vehicles_count": [0, 12], "policy_frequency": [1, 20]}},
    ]
)
lines = st.sampled_from([0, 0, 0, *range(1, 40, 3), *range(40, 400, 17)])


class Calls(RuleBasedStateMachine):
    """The tests compile with bounds checks, so a number that outlived its meaning raises IndexError."""

    @initialize(agents=st.sampled_from([1, 2]), threads=st.sampled_from([1, 2]))
    def make(self, agents, threads):
        config = {"scenarios": SCENES, "controlled_vehicles": agents, "duration": 0.3, "max_map_bytes": 0}
        config |= {"observation": {"type": "RoadGraph" if agents == 2 else "Driving"}}
        self.envs = gym.make_vec("nav-scenario-v0", 3, config=config, num_threads=threads)
        self.env = gym.make("nav-scenario-v0", config=config).unwrapped
        self.envs.reset(seed=0), self.env.reset(seed=0)
        self.states = [self.envs.snapshot(0)]

    @rule(lines=lines)
    def step(self, lines):
        interrupted(lambda: [self.envs.step(np.ones((self.envs.num_envs, 2))) for _ in range(4)], lines)
        interrupted(lambda: self.env.step(self.env.expert_action()), lines)

    @rule(
        lines=lines, number=st.none() | worlds, goal=st.none() | points, start=st.none() | points, row=worlds
    )
    def reset(self, lines, number, goal, start, row):
        rows, agents = self.envs.num_envs, self.envs.num_envs // 3
        options = {"map": number, "goal": [goal] * rows, "start": [start] + [None] * (rows - 1)}
        mask = {"reset_mask": np.arange(rows) <= row} if row < 2 else {}
        interrupted(lambda: self.envs.reset(options=options | mask), lines)
        interrupted(lambda: self.env.reset(options={"map": number, "goal": [goal] * agents}), lines)

    @rule(lines=lines, world=worlds, changes=changes)
    def configure(self, lines, world, changes):
        interrupted(lambda: self.envs.configure_worlds(changes, [world]), lines)
        interrupted(lambda: self.env.configure(changes), lines)

    @rule(lines=lines, world=worlds, goal=points, slot=st.integers(0, 4))
    def send(self, lines, world, goal, slot):
        interrupted(lambda: self.envs.set_goal(goal, vehicle=slot, world=world), lines)
        interrupted(lambda: self.env.set_goal(goal, vehicle=slot), lines)

    @rule(lines=lines, point=points)
    def edit(self, lines, point):
        def call():
            cars = self.env.road.vehicles
            if len(cars) > 3:
                cars[-1].position = point
                cars.append(type(cars[-2]).create_from(cars.pop(-2)))
            self.env.synchronise()

        interrupted(call, lines)

    @rule(lines=lines, world=worlds)
    def snapshot(self, lines, world):
        interrupted(lambda: self.states.append(self.envs.snapshot(world)), lines)
        interrupted(lambda: self.states.append(pickle.loads(pickle.dumps(self.env.snapshot()))), 0)

    @rule(lines=lines, world=st.none() | worlds, which=st.integers(0, 9))
    def restore(self, lines, world, which):
        state = self.states[which % len(self.states)]
        interrupted(lambda: self.envs.restore(state, world), lines)
        interrupted(lambda: self.env.restore(state), lines)

    @rule(pickled=st.booleans())
    def replace_by_a_copy(self, pickled):
        self.envs = pickle.loads(pickle.dumps(self.envs)) if pickled else copy.deepcopy(self.envs)
        self.env = copy.deepcopy(self.env)

    @invariant()
    def it_runs_or_asks_for_a_reset(self):
        with suppress(gym.error.ResetNeeded):
            assert np.isfinite(self.envs.expert_actions()).all()
            assert self.envs.restore(self.envs.snapshot()) in self.envs.observation_space
        with suppress(gym.error.ResetNeeded):
            assert self.env.observation_type.observe() in self.env.observation_space

    def teardown(self):
        if hasattr(self, "envs"):
            assert self.envs.reset(seed=0)[0] in self.envs.observation_space
            assert self.env.reset(seed=0)[0] in self.env.observation_space
            self.envs.close()


TestCalls = pytest.mark.filterwarnings("ignore:skipping scene")(Calls.TestCase)
TestCalls.settings = settings(max_examples=25, stateful_step_count=30)
