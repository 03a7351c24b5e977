"""What each sort of road user looks like from above, as rounded boxes from the bottom up."""

from typing import NamedTuple

from highway_nav.render.art.palette import (
    BLACK,
    BRAKE_LIGHT,
    FADED_PAINT,
    GLASS,
    HEADLIGHT,
    TAIL_LIGHT,
    TYRE,
    WHITE,
)

# These stand for each road user's own colours.
BODY, TRIM, HEAD, SKIN = -1, -2, -3, -4


class Part(NamedTuple):
    """Places and sizes are shares of the whole's length and width, from its centre; x is forwards."""

    x: float
    y: float
    length: float
    width: float
    colour: int
    radius: float = 0.06  # of its corners
    opacity: float = 1.0
    blur: float = 0.0  # [m]
    swing: float = 0.0  # how far it moves along x with each stride
    if_braking: bool = False


def _pair(part: Part) -> list[Part]:
    return [part, part._replace(y=-part.y, swing=-part.swing)]


def _hull(radius: float, mirrors: float, mirror_length: float) -> list[Part]:
    return [
        Part(0, 0, 1, 1, BLACK, radius + 0.03, 0.55),
        Part(mirrors, 0, mirror_length, 1.17, BODY),
        Part(0, 0, 0.98, 0.93, BODY, radius),
    ]


def _lamps(length: float) -> list[Part]:
    """Each is this share of the vehicle long."""
    end = 0.485 - length / 2
    return [
        *_pair(Part(end, 0.27, length, 0.2, HEADLIGHT)),
        *_pair(Part(-end, 0.27, 0.8 * length, 0.22, TAIL_LIGHT)),
        *_pair(Part(-0.5, 0.28, 2.6 * length, 0.36, BRAKE_LIGHT, 1, 0.6, 0.5, if_braking=True)),
        *_pair(Part(-end, 0.27, 1.1 * length, 0.26, BRAKE_LIGHT, if_braking=True)),
    ]


def _car(glass: tuple[float, float], roof: tuple[float, float], *extras: Part) -> list[Part]:
    """The glass and the roof each reach from one x to another."""
    return [
        *_hull(0.3, 0.17, 0.05),
        Part(0.355, 0, 0.17, 0.5, WHITE, 0.15, 0.1),
        Part(sum(glass) / 2, 0, glass[1] - glass[0], 0.78, GLASS, 0.24, 0.92),
        Part(sum(roof) / 2, 0, roof[1] - roof[0], 0.66, BODY, 0.1),
        Part(sum(roof) / 2, 0, roof[1] - roof[0], 0.66, WHITE, 0.1, 0.16),
        *extras,
        *_lamps(0.055),
    ]


SALOON = _car((-0.35, 0.25), (-0.24, 0.085))
HATCHBACK = _car((-0.43, 0.24), (-0.33, 0.08))
ESTATE = _car(
    (-0.44, 0.24),
    (-0.38, 0.1),
    Part(-0.02, 0, 0.12, 0.36, GLASS, opacity=0.75),
    *_pair(Part(-0.16, 0.27, 0.4, 0.045, TYRE, opacity=0.7)),
)
PICKUP = _car((-0.1, 0.25), (-0.06, 0.13), Part(-0.28, 0, 0.3, 0.72, BLACK, 0.04, 0.45))
VAN = [
    *_hull(0.2, 0.27, 0.04),
    Part(0.27, 0, 0.17, 0.8, GLASS, 0.16, 0.92),
    Part(-0.115, 0, 0.72, 0.82, BODY, 0.08),
    Part(-0.115, 0, 0.72, 0.82, WHITE, 0.08, 0.2),
    *(Part(-0.14, y, 0.54, 0.04, BLACK, opacity=0.14) for y in (-0.22, 0, 0.22)),
    *_lamps(0.04),
]
TRUCK = [
    Part(0.1, 0, 0.6, 0.55, TYRE),
    Part(0.385, 0, 0.23, 0.94, BLACK, 0.17, 0.55),
    Part(0.43, 0, 0.028, 1.18, TYRE),
    Part(0.385, 0, 0.215, 0.88, BODY, 0.14),
    Part(0.44, 0, 0.055, 0.76, GLASS, 0.08, 0.92),
    Part(0.35, 0, 0.11, 0.66, WHITE, 0.08, 0.18),
    Part(-0.13, 0, 0.74, 1, BLACK, 0.04, 0.55),
    Part(-0.13, 0, 0.725, 0.94, TRIM, 0.03),
    *(Part(x, 0, 0.008, 0.86, BLACK, opacity=0.13) for x in (-0.37, -0.25, -0.13, -0.01, 0.11)),
    *_lamps(0.025),
]
BUS = [
    *_hull(0.16, 0.465, 0.018),
    Part(0.005, 0, 0.94, 0.8, GLASS, 0.12, 0.92),
    Part(-0.01, 0, 0.87, 0.68, BODY, 0.08),
    Part(-0.01, 0, 0.83, 0.5, WHITE, 0.08, 0.85),
    Part(0.17, 0, 0.2, 0.42, FADED_PAINT, 0.1),
    *(Part(x, 0, 0.035, 0.2, TYRE, 1, 0.55) for x in (0.125, 0.215)),
    *(Part(x, 0, 0.055, 0.26, GLASS, opacity=0.45) for x in (-0.08, -0.3)),
    *_lamps(0.018),
]
# A dark rim shows a person on the pavement, and bright clothes do on the road.
PEDESTRIAN = [
    *_pair(Part(0.03, 0.17, 0.5, 0.24, TRIM, 1, swing=0.33)),
    *_pair(Part(0.02, 0.47, 0.3, 0.2, SKIN, 1, swing=-0.25)),
    Part(-0.03, 0, 0.72, 1.12, BLACK, 1, 0.6),
    Part(-0.03, 0, 0.6, 1, BODY, 1),
    Part(0.1, 0, 0.38, 0.34, SKIN, 1),
    Part(0, 0, 0.42, 0.42, HEAD, 1),
]
CYCLIST = [
    Part(0, 0, 1.04, 0.26, WHITE, 1, 0.75),
    Part(0, 0, 1, 0.14, TYRE, 1),
    Part(0.24, 0, 0.06, 0.9, WHITE, 1, 0.9),
    *_pair(Part(-0.06, 0.24, 0.22, 0.2, TRIM, 1, swing=0.06)),
    *_pair(Part(0.13, 0.36, 0.26, 0.16, SKIN, 1)),
    Part(-0.06, 0, 0.4, 0.92, BLACK, 1, 0.5),
    Part(-0.06, 0, 0.36, 0.8, BODY, 1),
    Part(0.07, 0, 0.19, 0.42, HEAD, 1),
]
BLOCK = [Part(0, 0, 1, 1, BODY, 0.05)]
