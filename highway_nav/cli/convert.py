"""`highway-nav convert`: saves maps and logs in our format, with their navigation caches."""

import argparse
from collections import Counter
from pathlib import Path

from highway_nav.cli.batch import add_batch_arguments, write_all
from highway_nav.maps.loading import scenario_files, scene_name
from highway_nav.navigation.scenes import save_scene


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_batch_arguments(parser)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("converted"),
        help="a folder, or an .npz file for a single source (default: %(default)s)",
    )


def run(arguments: argparse.Namespace) -> int:
    return write_all(_targets(arguments.sources, arguments.output), save_scene, arguments)


def _targets(sources: list[Path], output: Path) -> dict[Path, Path]:
    """Each file's place under `output`, which repeats the subfolders of its source."""
    places = {
        file: output / (file.relative_to(source) if source.is_dir() else file.name)
        for source in (source.expanduser() for source in sources)
        for file in scenario_files(source)
        if not _is_earlier_output(file, source, output)
    }
    if output.suffix.lower() == ".npz":
        if len(places) != 1:
            raise ValueError(f"{len(places)} files do not fit into {output}: give a folder as --output")
        return dict.fromkeys(places, output)
    short = {file: place.with_name(f"{scene_name(place)}.npz") for file, place in places.items()}
    uses = Counter(short.values())  # town.osm and town.xodr keep their extensions.
    targets = {file: name if uses[name] == 1 else Path(f"{places[file]}.npz") for file, name in short.items()}
    for target, count in Counter(targets.values()).items():
        if count > 1:
            raise ValueError(
                f"{count} sources would all be saved as {target}: convert them to separate folders"
            )
    return targets


def _is_earlier_output(file: Path, source: Path, output: Path) -> bool:
    return source.is_dir() and file.suffix == ".npz" and output.resolve() in file.resolve().parents
