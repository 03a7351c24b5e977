"""Colours, as 0xRRGGBB."""

from typing import Any

import numpy as np

BLACK, WHITE = 0x000000, 0xFFFFFF

GRASS, PAVEMENT, CURB, ASPHALT = 0xA9C48C, 0xD6D3C7, 0xF1EFE7, 0x4A4F58
PAINT, CENTRE_PAINT, GUIDE = 0xECEEF0, 0xF2C84B, 0x656B75
PARKING, FADED_PAINT = 0x585D66, 0xA4A8AE
LEAVES = np.array([0x5E9457, 0x6FA35C, 0x4F8555, 0x82AD5E])
ROOFS = np.array([0xC98568, 0xB9735E, 0x8E99A6, 0xD9C9AE, 0xA9A29A, 0xE4DED2])

FOCUS, CONTROLLED, CRASHED, GLASS = 0x2F9BFF, 0x7C6CF2, 0xF0483E, 0x1C2530
# None of these may pass for the blue, violet or red above.
BODIES = np.repeat(
    [0xF3F4F2, 0xC5CBD2, 0x97A4B3, 0x2B3038, 0x8C3F45, 0xD08C6A, 0x86B8A4, 0xE8B04A], [4, 3, 2, 2, 2, 1, 1, 1]
)
VANS = np.array([0xF3F4F2, 0xF3F4F2, 0xC5CBD2, 0xE8B04A, 0xF3F4F2, 0x7A5A44])
CABS = np.array([0xF3F4F2, 0x8C3F45, 0x97A4B3, 0xE8862E, 0x3F8A66])
LOADS = np.array([0xF3F4F2, 0xC5CBD2, 0xEDE2CC, 0xF3F4F2, 0x86B8A4])
BUSES = np.array([0xF2C12E, 0x3F8A66, 0xE8862E])
CLOTHES = np.array([0xFF6FA5, 0xF2C12E, 0x25C2B0, 0xE8862E, 0xF3F4F2, 0x9BD93C, 0xC86BE0, 0x7FC8F8])
TROUSERS = np.array([0x2B3038, 0x3D5578, 0x7A5A44])
HAIR = np.array([0x2B3038, 0x4A3226, 0x7A5A44, 0x2B3038, 0xB98B3E])
HELMETS = np.array([0xF3F4F2, 0x2B3038, 0xF2C12E])
SKIN = np.array([0xF0C9A8, 0xC68E62, 0x8A5A3B])
OBSTACLE, TYRE = 0x8A8078, 0x1F2328
HEADLIGHT, TAIL_LIGHT, BRAKE_LIGHT = 0xFFF6CF, 0x9E2226, 0xFF3B30

ROUTE, GOAL, LIDAR = 0x5CD3FF, 0xFF4F9A, 0xFFE08A
LIGHTS = np.array([PAINT, 0x35DB7A, 0xFFC933, 0xFF4438, 0x35DB7A, 0xFF4438, 0xFF4438])  # by `Light`
UNLIT, SIGN = 0x6B2A28, 0xD2232A  # a flashing red between its flashes; the red of road signs

PANEL, TEXT, MUTED, TRACK = 0x151A22, 0xF4F6F8, 0xA3ADBA, 0x3A424E
GOOD, BAD = 0x4BD9A0, 0xFF6A5C

# From no time left to plenty. The far end is bluish, so that it differs from red for any eye.
_RAMP = np.array([[222, 62, 72], [244, 140, 60], [240, 208, 84], [128, 204, 120], [44, 170, 150]])
_TIMES = np.column_stack([np.interp(np.linspace(0, 4, 64), range(5), channel) for channel in _RAMP.T])
_TIME_COLOURS = _TIMES.astype(np.int64) @ (1 << 16, 1 << 8, 1)


def time_colours(fractions: Any) -> Any:
    """The colour of feasibility times, given as fractions of the horizon."""
    return _TIME_COLOURS[(np.clip(fractions, 0.0, 1.0) * 63).astype(np.int64)]


def mixed(colours: Any, other: int, share: float) -> Any:
    """`colours`, moved by `share` towards `other`."""
    weight = round(256 * share)
    return sum(
        ((colours & mask) * (256 - weight) + (other & mask) * weight) >> 8 & mask
        for mask in (0xFF00FF, 0xFF00)
    )
