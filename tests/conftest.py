import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
os.environ.setdefault("MPLBACKEND", "Agg")
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")  # Otherwise a kernel that reads out of bounds may pass.

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_maps():
    """Public maps and logs, which are not ours to ship."""
    folder = Path(__file__).parents[2] / "shared" / "maps"
    if not folder.is_dir():
        pytest.skip("no real maps beside the checkout")
    return folder


@pytest.fixture(scope="session")
def sources():
    """A small invented file of each source format."""
    return Path(__file__).parent / "fixtures" / "sources"


@pytest.fixture(scope="session")
def load_or_skip():
    """`load_scenario`, which skips the test where the file's extra is missing."""
    from highway_nav import load_scenario

    def load(path):
        try:
            return load_scenario(path)
        except ImportError as error:
            pytest.skip(str(error))

    return load


@pytest.fixture
def load_source(sources, load_or_skip, tmp_path):
    """Loads one of `sources`, after any (old, new) changes to its text."""

    def load(name, *changes):
        text = (sources / name).read_text()
        for old, new in changes:
            assert old in text
            text = text.replace(old, new)
        (tmp_path / name).write_text(text)
        return load_or_skip(tmp_path / name)

    return load
