import numpy as np
import pytest
from highway_env.envs.common.observation import OccupancyGridObservation

from tests.driving import META, town


@pytest.mark.parametrize("options", [{}, {"align_to_vehicle_axes": True, "grid_step": [4, 4]}])
def test_the_grid_equals_the_stock_classs_on_the_whole_town(options):
    env = town(
        observation={"type": "OccupancyGrid"} | options, action=META, policy_frequency=0.5, vehicles_count=99
    )
    for _ in range(5):
        ours = env.step(env.expert_action())[0]
        assert np.array_equal(ours, OccupancyGridObservation(env, **options).observe())
        assert ours[3].sum() > 5
