"""A slice of benchmarks/validity.py, and proof that its judge can fail."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.validity import corridor_faults, faults_of_seed, town_faults
from highway_nav import generate_map
from highway_nav.generation import generate_random_lanes


@pytest.mark.parametrize("seed", range(48))
def test_swept_parameters_give_valid_corridors_and_towns(seed):
    assert faults_of_seed(seed, most_endpoints=150) == []


@pytest.mark.parametrize("seed", [583, 1274, 1909], ids=["an empty block", "a hairpin", "a kink"])
def test_rare_shapes_are_weeded_out(seed):
    assert faults_of_seed(seed) == []


@pytest.mark.parametrize("speed", [1, 100])
@pytest.mark.parametrize("width", [2.5, 100])
def test_the_limits_of_the_parameters_are_valid_too(speed, width):
    params = {"target_num_endpoints": 8, "forward_speed": speed, "lane_width": width, "age_of_maturity": 0}
    assert corridor_faults(generate_random_lanes(np.random.default_rng(0), params)) == []
    assert town_faults(generate_map(0, **params)) == []


def test_the_judge_notices_damage():
    lanes, town = generate_random_lanes(np.random.default_rng(0)), generate_map(0)
    lanes[3].left_points[1] = lanes[7].points[1]
    assert {"no curb crosses another", "a car fits along every lane"} <= set(corridor_faults(lanes))
    assert "a car fits along every lane" in town_faults(replace(town, curbs=town.curbs + 1))
    assert "every lane reaches every other" in town_faults(replace(town, links=town.links[:-1]))
