"""The simulator's world as a highway-env `Road`, kept in step with it in both directions."""

from __future__ import annotations

from typing import Any

import numpy as np
from highway_env.road.road import Road
from highway_env.vehicle.kinematics import Vehicle
from numpy.typing import NDArray

from highway_nav import checks
from highway_nav.compiler.jit import hot
from highway_nav.envs.views.car import CarView, view_of
from highway_nav.envs.views.neighbours import nearest_bodies
from highway_nav.maps.scenario import KINDS
from highway_nav.road.frozen import frozen_copy
from highway_nav.sim.scenes.stock_road import StockRoad, nearest_lane
from highway_nav.sim.sensors.network import network_indices
from highway_nav.sim.state import NO_SLOT, PARKED, REPLAYED, TRAFFIC, WALKING, Car

_FIELDS: Any = Car.dtype.fields
_POSE = np.dtype(
    {
        "names": ["position", "motion"],  # x and y; heading and speed
        "formats": ["2f8", "2f8"],
        "offsets": [_FIELDS["x"][1], _FIELDS["heading"][1]],
        "itemsize": Car.dtype.itemsize,
    }
)
_NETWORK_BYTES_PER_LANE, _NETWORK_BYTES_PER_POINT = 3000, 200  # as measured


@hot
def _nearest_lane(road: StockRoad, x: float, y: float, heading: float) -> int:
    return nearest_lane(road, x, y, heading)[0]


class RoadView(Road):
    """`vehicles` holds views of the simulator's cars. What a user adds to it, or to `objects`, is a guest:
    Python moves it, and the kernels see it as one more body.
    """

    def __init__(self, env: Any) -> None:  # Road's own would build the network now.
        self.env, self.objects = env, list[Any]()
        self.record_history = env.config["show_trajectories"]
        self.neighbour_vehicles_connected_lanes = env.config.get("neighbour_vehicles_connected_lanes", True)
        self.is_original = self.scene.prepared.original is not None  # the road of one of highway-env's tasks
        self.guests: list[tuple[Any, int]] = []  # each with the car that stands for it, or -1 if not solid
        world = self.simulation.state.worlds[0]
        slots = world["count"] if world["end_local"] == NO_SLOT else world["end_local"]
        self._views = [view_of(self, number) for number in range(slots)]
        self.controlled = tuple(self._views[: self.simulation.agents])
        self.vehicles: list[Any] = []
        self._listed: list[Any] = []  # `vehicles` and `objects`, as the simulation knows them
        self._present = np.zeros(len(self._views), np.bool_)
        self.pull()

    simulation = property(lambda self: self.env.simulation)
    cars = property(lambda self: self.env.simulation.state.cars[0])
    scene = property(lambda self: self.env.simulation.scene())
    np_random = property(lambda self: self.env.np_random)  # type: ignore[assignment]
    network = property(lambda self: self._exported()[0])  # type: ignore[assignment]
    lane_indices = property(lambda self: self._exported()[1])  # of the map's lanes

    def _exported(self) -> tuple[Any, list[Any]]:
        """Every environment on a map shares its network."""
        from highway_nav.maps.networks import frozen_network

        road_map, prepared = self.env.road_map, self.scene.prepared
        size = _NETWORK_BYTES_PER_LANE * len(road_map.lane_table) + _NETWORK_BYTES_PER_POINT * len(
            road_map.points
        )

        def build() -> tuple[Any, list[Any]]:
            original = prepared.original
            network = frozen_copy(original.network) if original else frozen_network(road_map)
            return network, network_indices(prepared)

        return prepared.extra("network", build, lambda _: size)

    def closest_lane_index(self, x: float, y: float, heading: float) -> Any:
        if self.is_original:
            return self.lane_indices[_nearest_lane(self.scene.stock, x, y, heading)]
        return self.network.get_closest_lane_index(np.array([x, y]), heading)

    def lane_index_of(self, segment: int) -> Any:
        graph = self.scene.graph
        return self.lane_indices[graph.map_lanes[graph.segments["lane"][segment]]]

    def route_of(self, number: int) -> Any:
        return self.simulation.route((0, number)) if self.cars["goal"][number] >= 0 else None

    @property
    def positions(self) -> NDArray[np.float64]:
        """(cars, 2), writable."""
        return self.cars.view(_POSE)["position"]

    def _read_poses(self, numbers: int | slice) -> NDArray[np.float64]:
        """x, y, heading and speed."""
        poses = self.cars.view(_POSE)
        return np.concatenate([poses["position"][numbers], poses["motion"][numbers]], axis=-1)

    def pull(self) -> None:
        """After the kernels ran."""
        cars, count = self.cars, len(self._views)
        present = cars["present"][:count].copy()
        if (present != self._present).any():
            own = [view for view in self._views if present[view.number]]
            objects = [view for view in own if self.is_original and view.kind == "obstacle"]
            vehicles = [view for view in own if view not in objects]
            for listed, views in ((self.vehicles, vehicles), (self.objects, objects)):
                listed[:] = views + [guest for guest in listed if not self._is_own(guest)]
            self._listed, self._present = self.vehicles + self.objects, present
        self._poses = self._read_poses(slice(count))
        for guest, number in self.guests:
            if number < 0:
                for vehicle in self.vehicles:
                    vehicle.handle_collisions(guest)
            elif cars["crashed"][number] and not self._is_own(guest):
                guest.crashed = True

    def extend_histories(self) -> None:
        """After a physics step. Guests keep their own."""
        if self.record_history:
            for vehicle in filter(self._is_own, self.vehicles):
                vehicle.extend_history()

    def push(self) -> None:
        """Before the kernels run."""
        if (listed := self.vehicles + self.objects) != self._listed:
            self._follow_lists(listed)
        edited = (self._read_poses(slice(len(self._views))) != self._poses).any(axis=1)
        for number in np.flatnonzero(edited).tolist():
            self.push_car(number)
        for guest, number in self.guests:
            if number >= len(self._views):
                self._place(guest, number, jumped=True)

    def push_car(self, number: int) -> None:
        pose, known, car = self._read_poses(number), self._poses[number], self.cars[number]
        if (pose == known).all():
            return
        if not car["present"]:
            car["x"], car["y"], car["heading"], car["speed"] = known
            return
        try:
            checks.finite_array("a vehicle's position", pose, (4,))
        except ValueError:
            car["x"], car["y"], car["heading"], car["speed"] = known
            raise
        is_set_loose = car["role"] in (REPLAYED, WALKING, PARKED)  # Python moves it straight on from here.
        if is_set_loose:
            self.guests.append((self._views[number], number))
        if is_set_loose or (pose[:3] != known[:3]).any():
            self.simulation.relocate((0, number), jumped=True)
        if number < len(self.controlled):
            self.simulation.state.outcomes["speed"][0, number] = car["speed"]
        known[:] = pose

    def _is_own(self, vehicle: Any) -> bool:
        return isinstance(vehicle, CarView) and vehicle.road is self

    def _follow_lists(self, listed: list[Any]) -> None:
        kept = set(map(id, listed))
        if any(id(view) not in kept and self._present[view.number] for view in self.controlled):
            raise ValueError("a controlled vehicle was taken out of road.vehicles: put it back")
        if any(self._is_own(vehicle) and not self._present[vehicle.number] for vehicle in listed):
            raise ValueError("a car that left the road cannot return: add Vehicle.create_from(it) instead")
        for number in np.flatnonzero(self._present).tolist():
            if id(self._views[number]) not in kept:
                self.simulation.take_off_road((0, number))
                self._present[number], self._poses[number] = False, self._read_poses(number)
        foreign = [guest for guest in listed if not self._is_own(guest)]
        solid = [guest for guest in foreign if guest.solid and guest.collidable]
        first, count = len(self._views), len(self._views) + len(solid)
        kinds = [KINDS.index("vehicle" if isinstance(guest, Vehicle) else "obstacle") for guest in solid]
        self.simulation.replace_guests((0, first), kinds)
        self.guests = [entry for entry in self.guests if self._is_own(entry[0]) and id(entry[0]) in kept]
        self.guests += [(guest, -1) for guest in foreign if not (guest.solid and guest.collidable)]
        self.guests += zip(solid, range(first, count), strict=True)
        self._listed = listed

    def _place(self, guest: Any, number: int, jumped: bool) -> None:
        pose = checks.finite_array(
            f"the pose of {guest}", (*guest.position, guest.heading, guest.speed), (4,)
        )
        car = self.cars[number]
        car["last_x"], car["last_y"] = car["x"], car["y"]
        car["x"], car["y"], car["heading"], car["speed"] = pose
        car["length"], car["width"] = (
            checks.real("a size", size, 0, 1e3) for size in (guest.LENGTH, guest.WIDTH)
        )
        self.simulation.relocate((0, number), jumped)

    def move_guests(self, dt: float) -> None:
        vehicles = [
            guest for guest, _ in self.guests if isinstance(guest, Vehicle) and not self._is_own(guest)
        ]
        for vehicle in vehicles:
            vehicle.act()
        for vehicle in vehicles:
            vehicle.step(dt)
        for guest, number in self.guests:
            if self._is_own(guest):
                guest.position = guest.position + dt * guest.velocity
            if number >= 0:
                self._place(guest, number, jumped=False)

    def step(self, dt: float) -> None:
        raise NotImplementedError("the road moves with its environment: call env.step")

    def close_objects_to(
        self,
        vehicle: Any,
        distance: float,
        count: int | None = None,
        see_behind: bool = True,
        sort: bool = True,
        vehicles_only: bool = False,
    ) -> Any:
        """The nearest, as in `Kinematics`. On highway-env's own roads, that is along the lane."""
        if self.is_original:
            return super().close_objects_to(vehicle, distance, count, see_behind, sort, vehicles_only)
        return nearest_bodies(
            vehicle, self.vehicles, [] if vehicles_only else self.objects, distance, count, see_behind, sort
        )

    def vary_drivers(self) -> None:
        self.simulation.vary_drivers(0, int(self.np_random.integers(1 << 63)))

    def has_compiled_traffic(self) -> bool:
        self.push()
        return bool((self.cars["role"][: len(self._views)] == TRAFFIC).any())
