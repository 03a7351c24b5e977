"""Picks the subcommand. Each is a module here with `add_arguments(parser)` and `run(arguments)`."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from highway_nav import __version__

# Only the chosen command is imported, so that `--help` answers at once.
COMMANDS = {
    "demo": "generate a city and let the reference driver cross it",
    "drive": "drive by keyboard, or record a film",
    "replay": "show a recorded or failed episode, or film it",
    "generate": "save a generated map and its picture",
    "inspect": "summarise and draw a map or scenario",
    "convert": "save a map or scenario in highway-nav's format, with its navigation cache",
    "precompute": "build navigation caches for a folder of maps",
    "evaluate": "score a policy on held-out episodes",
    "bench": "measure the headline speeds on this machine",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="highway-nav", description="Towns, navigation and driving.")
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:
            command = import_module(f"highway_nav.cli.{name}")
            command.add_arguments(subparser)
    arguments = parser.parse_args(words)
    try:
        return command.run(arguments) or 0
    except (ValueError, OSError, ImportError) as error:
        print(f"highway-nav {arguments.command}: {error}", file=sys.stderr)
        return 1
