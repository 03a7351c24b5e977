"""What each parameter means, and what is refused."""

import numpy as np
import pytest

from highway_nav.generation import default_params, generate_random_lanes, progress
from highway_nav.generation.lanes import corridors_from_lanes
from highway_nav.generation.params import MAX_ENDPOINTS


def generate(seed=0, **params):
    """`generate(jitteriness=(0, 1))` sets the bounds of a varied parameter."""
    varied = {
        name: params.pop(name) for name in default_params()["perlin_variation_params"] if name in params
    }
    if varied:
        bounds = {name: {"lower": low, "upper": high} for name, (low, high) in varied.items()}
        params["perlin_variation_params"] = bounds
    return generate_random_lanes(np.random.default_rng(seed), params)


def network(seed=0, **params):
    return corridors_from_lanes(generate(seed, **{"target_num_endpoints": 300} | params))[0]


def test_the_default_is_a_real_network_of_about_30_roads_and_1500_metres():
    for seed in range(30):
        roads = corridors_from_lanes(generate_random_lanes(np.random.default_rng(seed), default_params()))[0]
        assert 24 <= len(roads) <= 33
        assert 1200 <= roads.centres.lengths.sum() <= 1800
        assert (np.bincount(roads.arm_nodes) >= 3).sum() >= 8


def test_the_generator_alone_decides_the_network():
    assert generate(5) == generate(5) != generate(6)


@pytest.mark.parametrize("endpoints", [1, 2, 100, 6000])
def test_there_is_about_one_road_for_each_endpoint(endpoints):
    assert 0.9 * endpoints <= len(generate(target_num_endpoints=endpoints)) <= endpoints + 2


@pytest.mark.parametrize(("speed", "width"), [(5, 10), (7.5, 10), (10, 3), (20, 20)])
def test_forward_speed_is_the_step_and_lane_width_the_width(speed, width):
    roads = network(forward_speed=speed, lane_width=width)
    assert np.median(abs(roads.centres.steps[roads.centres.steps != 0])) == pytest.approx(speed, rel=0.05)
    assert np.median(roads.widths) == pytest.approx(width, rel=0.01)


def test_age_of_maturity_spaces_the_junctions():
    for age in (4, 12):
        lengths = network(age_of_maturity=age).centres.lengths
        assert lengths.min() > 0.6 * 10 * age
        assert np.median(lengths) == pytest.approx(10 * (age + 0.5), rel=0.2)


def bendiness(**params):
    """On one long road, where no junction bends it."""
    return network(replication_chance=(0, 0), **params).centres.curvatures


def test_jitteriness_bends_roads_as_far_as_max_turn_speed_lets_it():
    assert bendiness(jitteriness=(0, 0)).max() < 1e-9
    assert bendiness(jitteriness=(0.2, 0.2)).mean() > 4 * bendiness(jitteriness=(0.01, 0.01)).mean()
    assert bendiness(jitteriness=(0.2, 0.2), max_turn_speed=(0.5, 0.5)).max() == pytest.approx(
        0.005, rel=0.05
    )


def test_a_varied_parameter_makes_regions_differ():
    def spread_between_regions(bounds):
        regions = np.array_split(bendiness(jitteriness=bounds, age_of_maturity=20), 100)
        return np.std([np.abs(np.diff(region)).mean() for region in regions])

    assert spread_between_regions((0, 0.02)) > 1.5 * spread_between_regions((0.01, 0.01))


def test_replication_makes_networks_dense_and_death_makes_dead_ends():
    sparse, dense = network(replication_chance=(0.03, 0.03)), network(replication_chance=(1, 1))
    assert sparse.centres.lengths.mean() > 2 * dense.centres.lengths.mean()
    assert network(spontaneous_death_chance=(0.5, 0.5)).dead_ends.mean() > 1.5 * network().dead_ends.mean()


def test_no_replication_gives_one_long_road():
    (road,) = generate(replication_chance=(0, 0))
    assert np.hypot(*np.diff(road.points, axis=0).T).sum() == pytest.approx(1500, rel=0.05)


def test_a_swarm_that_dies_at_once_is_restarted():
    for seed in range(10):
        assert len(generate(seed, spontaneous_death_chance=(1, 1))) >= 24


def test_a_partial_dict_merges_deeply_and_is_left_alone():
    partial = {"perlin_variation_params": {"jitteriness": {"upper": 0.3}}}
    whole = default_params()
    whole["perlin_variation_params"]["jitteriness"]["upper"] = 0.3
    assert generate(**partial) == generate(**whole) != generate(**default_params())
    assert partial == {"perlin_variation_params": {"jitteriness": {"upper": 0.3}}}


def test_highway_envs_own_parameters_are_accepted():
    from highway_env.road.generation import generator as stock

    assert len(generate(**stock.default_params() | {"target_num_endpoints": 10})) >= 8


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"lane_width": -1}, "lane_width must be between"),
        ({"lane_widht": 5}, "did you mean 'lane_width'"),
        ({"forward_speed": float("nan")}, "forward_speed must be a finite number"),
        ({"forward_speed": "10"}, "forward_speed must be a finite number"),
        ({"target_num_endpoints": 0}, "target_num_endpoints must be between"),
        ({"target_num_endpoints": MAX_ENDPOINTS + 1}, "target_num_endpoints must be between 1 and 100,000"),
        ({"target_num_endpoints": 2.5}, "target_num_endpoints must be an integer"),
        ({"age_of_maturity": -1}, "age_of_maturity"),
        ({"disable_prints": "yes"}, "disable_prints"),
        ({"replication_chance": (0, 2)}, "replication_chance.upper must be between"),
        ({"jitteriness": (0.5, 0.1)}, "jitteriness.lower .* exceeds"),
        ({"perlin_variation_params": {"jitteriness": 0.1}}, "jitteriness must be a dict"),
        ({"perlin_variation_params": {"jitteriness": {"uper": 1}}}, "did you mean 'upper'"),
        ({"target_num_endpoints": MAX_ENDPOINTS, "age_of_maturity": 1000}, "may take over"),
        (
            {"target_num_endpoints": MAX_ENDPOINTS, "forward_speed": 50, "replication_chance": (0, 0)},
            "km long",
        ),
    ],
)
def test_bad_parameters_are_refused_by_name(params, cause):
    with pytest.raises(ValueError, match=cause):
        generate(**params)


def test_a_seed_is_not_mistaken_for_a_generator():
    with pytest.raises(ValueError, match="rng must be a numpy Generator"):
        generate_random_lanes(0)


@pytest.mark.parametrize(
    ("endpoints", "quiet", "shown"), [(50, False, True), (50, True, False), (9, False, False)]
)
def test_only_long_runs_show_progress(capsys, monkeypatch, endpoints, quiet, shown):
    monkeypatch.setattr(progress, "LONG_RUN_ENDPOINTS", 50)
    generate(target_num_endpoints=endpoints, disable_prints=quiet)
    output = capsys.readouterr()
    assert ("validate" in output.err, output.out) == (shown, "")
