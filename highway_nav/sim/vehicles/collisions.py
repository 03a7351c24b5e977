"""Cars against each other, through a list kept sorted by x; and against curbs."""

import math

import numpy as np
from numpy.typing import NDArray

from highway_nav.compiler.bundle import Bundle, array
from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.records import Records
from highway_nav.compiler.simd import (
    WIDTH,
    absolute,
    count_below,
    if_greater,
    list_below,
    load,
    multiply,
    repeated,
    store,
    subtract,
)
from highway_nav.geometry.boxes import extent, first_contact, touches_segment
from highway_nav.geometry.grid import LEVEL_GAP
from highway_nav.sim.scenes.scene import CompiledScene
from highway_nav.sim.state import CONTROLLED, EXTERNAL, FAR, REPLAYED, TRAFFIC, WALKING, Car

_ROUNDING = 0.02  # [m] of float32, at the furthest that a map may lie
_RECOVERY = 10.0  # [s] for which struck traffic stands before it goes on


@helper
def sort_cars(cars: Records[Car], order: NDArray[np.int32], gap: int) -> None:
    """Shell sort from `gap` down. Between steps little changes, and a gap of 1 takes linear time."""
    while gap > 0:
        for place in range(gap, len(cars)):
            index, hole = order[place], place
            while hole >= gap and cars[order[hole - gap]].x > cars[index].x:
                order[hole] = order[hole - gap]
                hole -= gap
            order[hole] = index
        gap = (gap + 1) // 3
    for place in range(len(cars)):
        cars[order[place]].rank = place


class Outlines(Bundle):
    """Scratch: the upright rectangle round each car's last move, in the order of their x."""

    x = array(np.float32)  # its middle
    y = array(np.float32)
    half_x = array(np.float32)
    half_y = array(np.float32)
    passive = array(np.float32)  # 1 for one that does not drive. Two such never meet.
    listed = array(np.int32)  # (WIDTH,)


def new_outlines(cars: int) -> Outlines:
    x, y, half_x, half_y, passive = np.zeros((5, cars + WIDTH), np.float32)
    return Outlines(x=x, y=y, half_x=half_x, half_y=half_y, passive=passive, listed=np.zeros(WIDTH, np.int32))


@helper
def collide_cars(
    cars: Records[Car], order: NDArray[np.int32], outlines: Outlines, among_traffic: bool
) -> None:
    """Mark the cars that met during the last physics step as crashed. Traffic may be let through traffic."""
    _keep_sorted(cars, order)
    count, widest = _outline(cars, order, outlines)
    for place in range(count - 1):
        x, y = outlines.x[place], outlines.y[place]
        half_x, half_y = outlines.half_x[place], outlines.half_y[place]
        for first in range(place + 1, count, WIDTH):
            apart_x = subtract(absolute(subtract(load(outlines.x, first), x)), load(outlines.half_x, first))
            apart_y = subtract(absolute(subtract(load(outlines.y, first), y)), load(outlines.half_y, first))
            apart = if_greater(apart_x, half_x, half_y, apart_y)
            apart = if_greater(
                multiply(load(outlines.passive, first), outlines.passive[place]), 0.0, half_y, apart
            )
            if count_below(apart, half_y) > 0:
                for other in outlines.listed[: list_below(outlines.listed, 0, first, apart, half_y)]:
                    _collide(cars[order[place]], cars[order[other]], among_traffic)
            if outlines.x[first + WIDTH - 1] - x > half_x + widest:
                break


@inline
def _keep_sorted(cars: Records[Car], order: NDArray[np.int32]) -> None:
    """`sort_cars` for cars that have their ranks. It writes only to those that pass each other."""
    highest = -math.inf
    for place in range(len(cars)):
        index, hole = order[place], place
        x = cars[index].x
        if x >= highest:
            highest = x
            continue
        while hole > 0 and cars[order[hole - 1]].x > x:
            order[hole] = order[hole - 1]
            cars[order[hole]].rank = hole
            hole -= 1
        order[hole], cars[index].rank = index, hole


@inline
def _outline(cars: Records[Car], order: NDArray[np.int32], outlines: Outlines) -> tuple[int, float]:
    """Returns how many cars are present, and the largest `half_x`."""
    count, widest = 0, 0.0
    while count < len(cars) and cars[order[count]].x < FAR:
        car = cars[order[count]]
        half_x = extent(car, 1.0, 0.0) + abs(car.x - car.last_x) + _ROUNDING
        outlines.x[count], outlines.y[count], outlines.half_x[count] = car.x, car.y, half_x
        outlines.half_y[count] = extent(car, 0.0, 1.0) + abs(car.y - car.last_y) + _ROUNDING
        outlines.passive[count] = not _drives(car)
        count, widest = count + 1, max(widest, half_x)
    store(outlines.x, count, repeated(FAR))
    return count, widest


@inline
def _drives(car: Car) -> bool:
    return (car.role == CONTROLLED) | (car.role == TRAFFIC) | (car.role == EXTERNAL)


@inline
def _collide(a: Car, b: Car, among_traffic: bool) -> None:
    """A log cannot react, so only controlled cars are judged against it."""
    is_judged = REPLAYED not in (a.role, b.role) and (among_traffic or a.role != TRAFFIC or b.role != TRAFFIC)
    if not (is_judged or a.controlled or b.controlled) or abs(a.z - b.z) >= LEVEL_GAP:
        return
    contact = first_contact(a, b)
    if contact <= 1.0:
        for car in (a, b):
            if car.role not in (TRAFFIC, WALKING):
                car.crashed = True
            elif contact > 0.0:  # Cars that overlap already must be able to part.
                car.crashed, car.driver.until_recovery = True, _RECOVERY


@inline
def stopped_by_curb(
    scene: CompiledScene, car: Car, last_heading: float, last_hx: float, last_hy: float
) -> bool:
    """If the car's last move met a curb, take the move back and stop the car."""
    if not touches_segment(scene.curbs, car):
        return False
    car.x, car.y, car.heading, car.hx, car.hy = car.last_x, car.last_y, last_heading, last_hx, last_hy
    car.speed = 0.0
    return True
