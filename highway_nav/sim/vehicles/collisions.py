"""Cars against each other, through a list kept sorted by x; and against curbs."""

import numpy as np
from numpy.typing import NDArray

from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.records import Records
from highway_nav.geometry.boxes import extent, first_contact, touches_segment
from highway_nav.geometry.grid import LEVEL_GAP
from highway_nav.sim.scenes.scene import CompiledScene
from highway_nav.sim.state import ABSENT, CONTROLLED, EXTERNAL, REPLAYED, TRAFFIC, WALKING, Car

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


@inline
def _reach(car: Car) -> float:
    return (car.length + car.width) / 2 + abs(car.x - car.last_x) + abs(car.y - car.last_y)


@helper
def collide_cars(cars: Records[Car], order: NDArray[np.int32], among_traffic: bool) -> None:
    """Mark the cars that met during the last physics step as crashed. Traffic may be let through traffic."""
    sort_cars(cars, order, 1)
    widest = 0.0
    for car in cars:
        widest = max(widest, _reach(car) if car.role != ABSENT else 0.0)
    # Only those who drive look around them. To the left, others who drive have looked already.
    for car in cars:
        if not _drives(car):
            continue
        reach = _reach(car) + widest
        for step in (1, -1):
            for place in range(car.rank + step, len(cars) if step > 0 else -1, step):
                other = cars[order[place]]
                if abs(other.x - car.x) > reach:
                    break
                if abs(other.y - car.y) < reach and abs(other.z - car.z) < LEVEL_GAP:
                    is_judged = among_traffic or car.role != TRAFFIC or other.role != TRAFFIC
                    if is_judged and (step > 0 or not _drives(other)) and _may_have_met(car, other):
                        _collide(car, other)


@inline
def _drives(car: Car) -> bool:
    return car.role in (CONTROLLED, TRAFFIC, EXTERNAL)


@inline
def _may_have_met(a: Car, b: Car) -> bool:
    """A quick test along x and y, before `first_contact`."""
    dx, dy = b.x - a.x, b.y - a.y
    apart_x = abs(dx) - abs(dx - b.last_x + a.last_x) - extent(a, 1.0, 0.0) - extent(b, 1.0, 0.0)
    apart_y = abs(dy) - abs(dy - b.last_y + a.last_y) - extent(a, 0.0, 1.0) - extent(b, 0.0, 1.0)
    return max(apart_x, apart_y) < 1e-3


@inline
def _collide(a: Car, b: Car) -> None:
    """A log cannot react, so only controlled cars are judged against it. `a` drives."""
    if b.role == REPLAYED and a.role != CONTROLLED:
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
