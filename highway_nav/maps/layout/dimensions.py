"""The measures that every town is built to, in metres unless marked."""

import numpy as np

from highway_nav.geometry.curves import Floats, Indices

LANE_WIDTH = 3.5
SHOULDER = 0.95  # between the outer lane and the curb
MAX_LANES = 3  # each way
SPEED_LIMITS = np.array([np.nan, 8.3, 11.1, 13.9])  # [m/s] by the number of lanes each way
CHANGE_SECONDS = 2.0  # the quickest lane change
SOLID_LENGTH = 10.0  # of the lines before a stop line
MIN_LANE_LENGTH = 15.0

BEND_RADII = (22.0, 32.0)  # what the inside curb of a bend is eased to, among small and large blocks
MIN_LANE_RADIUS = 18.0
CORNER_RADIUS = 6.0  # of a junction's curbs
MIN_CONNECTOR_RADIUS = 7.2
CURB_CLEARANCE = 2.45  # from any lane's centre

STRAIGHT_ANGLE = np.radians(35)  # [rad] a smaller turn counts as straight on
MIN_ARM_ANGLE = np.radians(40)  # [rad]
MIN_MOUTH_ANGLE = np.radians(30)  # [rad] the same, at the stop lines
MAX_KINK = np.radians(14)  # [rad] between a lane's last piece and its successor's first

CENTRE_SPACING = 8.0  # between the points that shape a road
TRACE_SPACING = 4.0  # between the points of lanes, lines and curbs, before thinning
CHORD_ERROR = 0.05


def lanes_in(widths: Floats) -> Indices:
    """How many lanes each way corridors of these widths carry."""
    return np.clip((widths / (2 * LANE_WIDTH) + 1e-6).astype(np.int64), 1, MAX_LANES)


def bend_radius(road_lengths: Floats) -> float:
    return float(np.clip(0.35 * np.median(road_lengths), *BEND_RADII))


def curb_offsets(lanes: Indices) -> Floats:
    return lanes * LANE_WIDTH + SHOULDER
