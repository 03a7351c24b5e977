"""`Trace`: what scoring needs to know of each agent after each of its actions."""

import math

import numpy as np
from numpy.typing import NDArray

from highway_nav.compiler.jit import helper, hot, inline
from highway_nav.compiler.records import Int32, Records, as_bytes, zeros
from highway_nav.geometry.boxes import first_contact, in_frame
from highway_nav.geometry.grid import LEVEL_GAP
from highway_nav.geometry.segments import norm
from highway_nav.sim.batch import Batch, scene_of, seat
from highway_nav.sim.scenes.scene import CompiledScene
from highway_nav.sim.state import Car, Outcome
from highway_nav.sim.vehicles.blame import BEHIND, REAR_AXLE, straddles

TTC_HORIZON = 5.0
"""[s] A longer time to collision counts as this."""

_AHEAD = math.cos(math.radians(30))  # of the bearing from the rear axle
_STOPPED = 0.005  # [m/s]


class Sample(Outcome):
    time: float  # since the episode began [s]
    odometer: float  # [m]
    heading: float  # [rad]
    time_to_collision: float  # [s]
    first_action: float  # Its entry of `Batch.actions`, which led here.
    second_action: float
    label: Int32  # tells the agents of a trace apart
    in_lane: bool


class Trace:
    def __init__(self) -> None:
        self._samples, self._count, self._boxes = zeros(Sample, 1024), 0, zeros(Car, 2)

    def add(self, batch: Batch, rows: NDArray[np.int64], labels: NDArray[np.int64]) -> np.ndarray:
        """Sample these rows now. Returns the new samples, which the caller may correct."""
        first, self._count = self._count, self._count + len(rows)
        if self._count > len(self._samples):
            grown = zeros(Sample, 2 * self._count)
            grown.view(np.uint8)[: self._samples.nbytes] = self._samples.view(np.uint8)
            self._samples = grown
        added, outcomes = self._samples[first : self._count], np.asarray(batch.outcomes).ravel()
        as_bytes(added)[:, : outcomes.itemsize] = as_bytes(outcomes)[rows]
        _take_samples(batch, rows, labels, self._boxes, added)
        return added

    def by_label(self) -> list[np.ndarray]:
        """Each agent's samples in the order of time. The labels must count up from 0."""
        labels = self._samples["label"][: self._count]
        return np.split(self._samples.take(labels.argsort(kind="stable")), np.bincount(labels).cumsum()[:-1])


@hot
def _take_samples(
    batch: Batch,
    rows: NDArray[np.int64],
    labels: NDArray[np.int64],
    boxes: Records[Car],
    out: Records[Sample],
) -> None:
    for item in range(len(rows)):
        index, me = seat(batch, rows[item])
        world, car, outcome = batch.worlds[index], batch.cars[index, me], batch.outcomes[index, me]
        sample, cars = out[item], batch.cars[index, : world.count]
        sample.label, sample.time = labels[item], world.ticks * world.dt
        sample.odometer, sample.heading, sample.speed = car.driver.odometer, car.heading, car.speed
        sample.first_action, sample.second_action = batch.actions[index, me, 0], batch.actions[index, me, 1]
        sample.in_lane = batch.agents[index, me].in_lane
        sample.time_to_collision = (
            0.0 if outcome.at_fault else _time_to_collision(scene_of(batch, world), cars, me, boxes)
        )


@helper
def _time_to_collision(scene: CompiledScene, cars: Records[Car], me: int, boxes: Records[Car]) -> float:
    """nuPlan's: if all kept their speed and heading, with a road user ahead.

    In a junction, or while the car is not wholly in its lane, those beside it count too.
    """
    car, share = cars[me], 1.0
    if abs(car.speed) <= _STOPPED:
        return TTC_HORIZON
    is_exposed = scene.graph.segments[car.place.segment].connector or straddles(scene, car)
    _project(car, boxes[0])
    for number in range(len(cars)):
        other = cars[number]
        if number == me or not other.present or abs(other.z - car.z) >= LEVEL_GAP:
            continue
        ahead, right = in_frame(car, other.x - car.x, other.y - car.y)
        from_axle = (ahead if car.speed > 0.0 else -ahead) + REAR_AXLE * car.length
        if from_axle >= (BEHIND if is_exposed else _AHEAD) * norm(from_axle, right):
            _project(other, boxes[1])
            contact = first_contact(boxes[0], boxes[1])
            if contact > 0.0:  # One that it touches already is a collision, and counts as such.
                share = min(share, contact)
    return share * TTC_HORIZON


@inline
def _project(car: Car, box: Car) -> None:
    """The box's last move becomes the car's way over the horizon."""
    box.hx, box.hy, box.length, box.width = car.hx, car.hy, car.length, car.width
    box.last_x, box.last_y, run = car.x, car.y, car.speed * TTC_HORIZON
    box.x, box.y = car.x + run * car.hx, car.y + run * car.hy
