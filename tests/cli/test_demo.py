import subprocess
import sys

import imageio.v3 as iio

from highway_nav.cli import head_start
from highway_nav.cli.main import main
from tests.driving import town


def test_demo_arrives_and_draws_its_path(tmp_path, capsys):
    assert main(["demo", "--output", str(tmp_path / "demo.png")]) == 0
    assert "arrived" in capsys.readouterr().out
    assert (iio.imread(tmp_path / "demo.png")[..., :3] == (0x19, 0xC3, 0xFF)).all(axis=-1).sum() > 500


def test_a_head_start_compiles_the_very_kernels_that_an_environment_runs():
    env, kernels = town(), (head_start.step, head_start.reference_actions)
    env.step(env.expert_action())
    known = [len(kernel.signatures) for kernel in kernels]
    head_start._compile()
    assert [len(kernel.signatures) for kernel in kernels] == known
    assert not any(map(head_start._belongs_in_cache, kernels))


def test_bench_prints_a_figure_for_each_interface(capsys):
    assert main(["bench", "--seconds", "0.01", "--worlds", "400"]) == 0
    assert capsys.readouterr().out.count("steps/s") == 7


def test_help_imports_nothing_heavy():
    script = (
        "import contextlib, sys; from highway_nav.cli.main import main\n"
        "with contextlib.suppress(SystemExit): main(['--help'])\n"
        "print(sorted({'numba', 'highway_env', 'matplotlib'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("[]\n")
