import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from highway_nav import CityEnv, RandomRoadEnv, __version__, evaluate
from highway_nav.cli.main import main
from highway_nav.envs.config import copied
from highway_nav.envs.policies import Perceptron, Policy
from highway_nav.evaluation.intervals import count_interval, rate_interval, share_interval
from highway_nav.evaluation.results import load_results
from highway_nav.evaluation.scores import HELD_OUT_MAP_SEED
from highway_nav.evaluation.suites import SUITES
from tests.driving import META, TOWN, logged, track
from tests.scenes import ring_map

EMPTY = {"vehicles_count": 0, "goal_distance": [40, 100], "duration": 60}


def brake(observation):
    return [-20 * observation[0], 0.0]


def test_the_expert_arrives_and_a_random_policy_does_not():
    expert, random = (evaluate(name, config=EMPTY, episodes=10, maps=2) for name in ("expert", "random"))
    assert expert.success_rate == expert.route_completion == 1
    assert 0.6 < expert.intervals["success_rate"][0] <= 10 / (10 + 1.9599**2)  # Some starts may repeat.
    assert random.off_road_rate + random.navigation_failure_rate + random.timeout_rate > 0.7
    low, high = random.intervals["route_completion"]
    assert 0 <= low < random.route_completion < high < 1


def test_the_seed_fixes_the_episodes():
    first, again, other = (evaluate("random", config=EMPTY, episodes=5, maps=2, seed=s) for s in (0, 0, 5))
    assert first == again
    assert first.route_completion != other.route_completion


def test_standing_still_times_out():
    result = evaluate(brake, config=EMPTY | {"duration": 3}, episodes=2, maps=1)
    assert (result.timeout_rate, result.success_rate, result.off_road_rate) == (1, 0, 0)


def test_it_takes_the_held_out_maps_in_turn():
    visits = []

    class Watched(RandomRoadEnv):
        def reset(self, *, seed=None, options=None):
            visits.append((seed, self.config["map_seed"] + options["map"] - HELD_OUT_MAP_SEED))
            return super().reset(seed=seed, options=options)

    evaluate("random", Watched, EMPTY | {"map_seed": 5, "num_maps": None}, episodes=3, maps=2, seed=10)
    assert visits == [(10, 0), (11, 1), (12, 0)]


def test_an_event_counts_even_if_the_episode_goes_on():
    config = EMPTY | {"offroad_terminal": False, "navigation_failure_terminal": False, "duration": 20}
    result = evaluate(lambda _: [0.2, 0.1], config=config, episodes=3, maps=1)
    assert result.off_road_rate == result.timeout_rate == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"policy": 3}, "policy must be"),
        ({"policy": "exprt"}, "did you mean 'expert'"),
        ({"episodes": 0}, "episodes must be"),
        ({"config": {"map_seed": HELD_OUT_MAP_SEED - 3}}, "held-out"),
        ({"suite": "town"}, "did you mean 'towns'"),
        ({"suite": "towns", "config": {"vehicles_count": 0}}, "fixes maps, vehicles_count"),
        ({"policy": lambda seen: np.zeros(2), "batched": True}, r"shape \(200, 2\)"),
        ({"config": {"duration": float("inf")}}, "finite duration"),
        ({"config": {"vehicle_count": 2}}, "vehicles_count"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        evaluate(**{"policy": "expert", "maps": 1} | arguments)


def test_the_command_prints_a_table_or_json(capsys):
    command = ["evaluate", "--episodes", "4", "--maps", "2", "--config", json.dumps(EMPTY)]
    assert main(command) == 0
    success = next(line for line in capsys.readouterr().out.splitlines() if line.startswith("success"))
    assert "100.0% [51.0, 100.0]" in success
    assert main([*command, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["expert"]["success_rate"] == 1
    assert main(["evaluate", "--config", "{nonsense"]) == 1
    assert "--config is not JSON" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flag", "success"),
    [("red_light", 0), ("stop_sign", 0), ("crashed", 0), ("off_road", 0), ("navigation_failure", 1)],
)
def test_an_arrival_after_an_infraction_is_no_success(flag, success):
    class Flagged(RandomRoadEnv):
        def step(self, action):
            *rest, info = super().step(action)
            return *rest, info | {flag: self.steps == 1}

    result = evaluate("expert", Flagged, EMPTY, episodes=2, maps=1)
    assert (result.arrival_rate, result.success_rate) == (1, success)


def test_reaching_a_chained_goal_completes_the_route():
    result = evaluate("expert", config=EMPTY | {"chain_goals": True, "duration": 40}, episodes=2, maps=1)
    assert (result.arrival_rate, result.route_completion, result.timeout_rate) == (1, 1, 0)


@pytest.mark.parametrize("policy", ["expert", "random"])
def test_repeated_starts_do_not_narrow_the_intervals(policy):
    class Repeating(RandomRoadEnv):
        def reset(self, *, seed=None, options=None):
            return super().reset(seed=0, options=options)

    result = evaluate(policy, Repeating, EMPTY, episodes=8, maps=1)
    assert (result.episodes, result.distinct_episodes) == (8, 1) and "(1 distinct)" in str(result)
    assert all(high - low > 0.75 for low, high in result.intervals.values())


class OneByOne(RandomRoadEnv):
    def step(self, action):
        return super().step(action)


@pytest.mark.parametrize(
    "changes", [{}, {"controlled_vehicles": 3}, {"action": META}, {"policy_frequency": 2}], ids=str
)
@pytest.mark.parametrize("policy", ["expert", "one-ray", "function"])
def test_a_batch_scores_as_single_environments_do(policy, changes):
    def function(seen):
        return np.full(len(seen), 3) if "action" in changes else np.tanh(0.2 - seen[:, :2] * (1, 3))

    config = EMPTY | {"vehicles_count": 60, "duration": 15} | changes
    policy = function if policy == "function" else policy
    batch, alone = (
        evaluate(policy, kind, config, episodes=5, maps=2, batched=True) for kind in (None, OneByOne)
    )
    assert batch.records == alone.records and batch.trips == 5 * changes.get("controlled_vehicles", 1)


def test_a_function_meets_one_episode_at_a_time_unless_it_is_batched():
    shapes = set()

    def function(seen):
        shapes.add(seen.shape[:-1])
        return np.zeros((*seen.shape[:-1], 2))

    config = EMPTY | {"duration": 1, "controlled_vehicles": 2}
    results = [evaluate(function, config=config, episodes=3, maps=1, batched=on) for on in (False, True)]
    assert shapes == {(), (6,)} and results[0] == results[1]


@pytest.mark.parametrize(("together", "episodes"), [(1, 5), (2, 4), ("all", 3)])
def test_each_logged_car_is_scored_once(together, episodes):
    cars = [track(str(x), x, 0, 10) for x in (20, 60, 100)] + [track("late", 150, 3.5, 10, first=20)]
    parked = track("parked", 400, 3.5, 0)
    config = {
        "scenarios": [logged(*cars, parked), logged(parked), logged(cars[0])],
        "controlled_vehicles": together,
    }
    with pytest.warns(UserWarning, match="scene 1: its log has no car"):
        result = evaluate("expert", "nav-scenario-v0", config)
    assert [(each["map"], each["track"]) for each in result.records] == [
        (0, 0),
        (0, 1),
        (0, 2),
        (0, 3),
        (2, 0),
    ]
    assert (result.episodes, result.success_rate, result.unsaved) == (episodes, 1, ["scenarios"])
    assert len(result.recording(0).frames) == result.records[0]["steps"] + 1


def test_a_suite_is_named_with_the_version():
    result = evaluate("blind", config={"action": META}, suite="empty-towns", episodes=2)
    assert f"suite empty-towns[:2], highway-nav {__version__}" in str(result)
    assert (
        result.records == evaluate("blind", config={"action": META, "vehicles_count": 0}, episodes=2).records
    )


@pytest.mark.parametrize("name", SUITES)
def test_every_suite_runs_and_is_documented(name):
    assert evaluate("random", suite=name, episodes=1).suite == f"{name}[:1]"
    assert f"`{name}`" in (Path(__file__).parents[2] / "docs" / "evaluation.md").read_text()


def test_a_record_names_the_hazard_that_a_blind_driver_ran_into():
    records = evaluate("blind", suite="stalled-car", episodes=2).records
    assert ("collision", 1, "stalled_car") in [
        (each["ending"], each["hazards"], each["last_hazard"]) for each in records
    ]


def test_a_policy_keeps_its_observation_in_an_environment_with_other_defaults(monkeypatch):
    usual = CityEnv.default_config() | {"observation": {"type": "Driving", "signs": True, "waypoints": 3}}
    monkeypatch.setattr(CityEnv, "default_config", lambda *_: copied(usual))
    (size,) = RandomRoadEnv({"num_maps": 1}).observation_space.shape
    policy = Policy(TOWN, {}, (size,), Perceptron((size,), [(np.zeros((size, 2)), np.array([1.0, 1.0]))]))
    for where in {"env_id": "nav-city-v0"}, {"suite": "city"}:
        assert evaluate(policy, episodes=1, **where).success_rate == 0


def test_results_are_saved_whole_and_text_stays_text(tmp_path):
    log = replace(logged(track("ego", 100, 0, 10)), name='=HYPERLINK("x"),é')
    result = evaluate("expert", "nav-scenario-v0", {"scenarios": log})
    for name in "a.csv", "a.json":
        result.save(tmp_path / name)
    assert load_results(tmp_path / "a.json")["policy"]["records"] == result.records
    (row,) = csv.DictReader((tmp_path / "a.csv").read_text(encoding="utf-8").splitlines())
    assert (row["policy"], row["version"], row["scene"]) == ("expert", __version__, f"'{log.name}")
    assert float(row["return"]) == result.mean_return
    with pytest.raises(ValueError, match="format of results"):
        result.save(tmp_path / "a.txt")


def test_intervals_are_the_textbook_ones_of_the_distinct_episodes():
    rates, shares = np.array([1.0, 0, 1, 1, 1]), np.array([0.4, 0.5, 0.45, 0.6, 0.55])
    wilson, student = stats.binomtest(4, 5).proportion_ci(0.95, "wilson"), stats.ttest_1samp(shares, 0)
    for repeats in 1, 7:
        starts = np.tile(np.arange(5), repeats)
        assert rate_interval(rates[starts], starts) == pytest.approx(tuple(wilson))
        assert share_interval(shares[starts], starts) == pytest.approx(tuple(student.confidence_interval()))
    assert count_interval(3, 2.0) == pytest.approx((0.619 / 2, 8.767 / 2), abs=1e-3)


@pytest.mark.filterwarnings("ignore:skipping")
def test_bad_files_are_passed_over_and_listed(tmp_path):
    (tmp_path / "a.json").write_text('{"roads": [')
    (tmp_path / "b.npz").symlink_to("gone")
    for radius in 60, 80:
        ring_map(radius).save(tmp_path / f"ring-{radius}.npz")
    with pytest.warns(UserWarning, match="evaluated without"):
        result = evaluate("expert", "nav-scenario-v0", EMPTY | {"scenarios": tmp_path}, episodes=4)
    assert (result.episodes, result.maps, result.available_maps, result.success_rate) == (4, 2, 3, 1)
    assert len(result.skipped) == 2 and "on 2 of 3 maps" in str(result)
    assert "a.json: truncated" in str(result) and "b.npz: it is a broken link" in str(result)
    with pytest.raises(ValueError, match=r"a\.json: truncated"):
        evaluate("expert", "nav-scenario-v0", {"scenarios": tmp_path / "a.json"})
