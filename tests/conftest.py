import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
os.environ.setdefault("MPLBACKEND", "Agg")

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_maps():
    """Public maps and logs, which are not ours to ship."""
    folder = Path(__file__).parents[2] / "shared" / "maps"
    if not folder.is_dir():
        pytest.skip("no real maps beside the checkout")
    return folder
