"""The progress bar of a long run."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

LONG_RUN_ENDPOINTS = 10_000

Begin = Callable[[str], None]
"""Called with the name of each stage as it begins."""


def silently(stage: str) -> None:
    """The `Begin` of a run that shows no bar."""


@contextmanager
def progress_bar(params: Mapping[str, Any], stages: Sequence[str]) -> Iterator[Begin]:
    if params["disable_prints"] or params["target_num_endpoints"] < LONG_RUN_ENDPOINTS:
        yield silently
        return
    from tqdm import tqdm  # Even a disabled bar starts a thread.

    with tqdm(total=len(stages), leave=False, bar_format="{desc:<12}{bar}| {n}/{total} [{elapsed}]") as bar:

        def begin(stage: str) -> None:
            bar.n = stages.index(stage)
            bar.set_description_str(stage)

        yield begin
