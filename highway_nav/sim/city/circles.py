"""The circle round each agent. Nobody comes or goes inside it, and road users live in a band just beyond."""

import math

import numpy as np
from numpy.typing import NDArray

from highway_nav.compiler.jit import helper, inline
from highway_nav.compiler.memory import fetch_range
from highway_nav.compiler.records import Records
from highway_nav.geometry.boxes import in_frame
from highway_nav.geometry.grid import Grid, cell_range, row_span
from highway_nav.geometry.segments import norm
from highway_nav.sim.chance import below, uniform
from highway_nav.sim.scenes.streets.records import SITE_SCALE
from highway_nav.sim.state import ABSENT, EXTERNAL, SCRIPTED, Agent, Car, World, remove
from highway_nav.sim.traffic.stop_lines import FIRM_BRAKING
from highway_nav.sim.vehicles.braking import stopping_distance

BAND = 12.0
"""[m] wide."""

_LEAST_RADIUS = 100.0  # [m]
_MARGIN = 4.0  # [m] from a site to its road user
_REACTION = 0.5  # [s]
_ONCOMING = 30.0  # [m/s]
_QUEUE_FILL = 0.9  # of the sites on the agent's road
_QUEUE_WIDTH, _QUEUE_FAN = 12.0, 0.3  # [m] beside the agent, and more for each metre ahead or behind


@inline
def braking_distance(speed: float) -> float:
    return stopping_distance(speed, _REACTION, FIRM_BRAKING)


@inline
def radius_for(world: World, car: Car) -> float:
    """It must still hold when the action is over, and the agent looks."""
    speed = abs(car.speed)
    closing = (speed + _ONCOMING) * world.dt * (world.substeps - 1)
    return max(_LEAST_RADIUS, braking_distance(speed)) + _MARGIN + closing


@inline
def is_out_of_sight(world: World, cars: Records[Car], agents: Records[Agent], x: float, y: float) -> bool:
    """Of every agent, but for those that have only just started."""
    for number in range(len(agents)):
        car = cars[number]
        is_watching = car.controlled and agents[number].surroundings.radius > 0.0
        if is_watching and norm(x - car.x, y - car.y) < radius_for(world, car):
            return False
    return True


@helper
def dismiss(world: World, cars: Records[Car], agents: int) -> None:
    """Take away those that are past every agent's band, or in it and falling behind."""
    for other in cars[world.first_local :]:
        if other.role == ABSENT or other.role == EXTERNAL:
            continue
        is_wanted = False
        for car in cars[:agents]:
            dx, dy, radius = other.x - car.x, other.y - car.y, radius_for(world, car)
            parting = dx * (other.speed * other.hx - car.speed * car.hx) + dy * (
                other.speed * other.hy - car.speed * car.hy
            )
            if parting <= 0.0 or dx * car.hx + dy * car.hy > 0.0:
                radius += BAND + _MARGIN
            if dx * dx + dy * dy < max(radius, braking_distance(other.speed) + _MARGIN) ** 2:
                is_wanted = True
                break
        if not (is_wanted or other.driver.habits & SCRIPTED):
            remove(other)


@inline
def is_in_queue(world: World, car: Car, dx: float, dy: float, ux: float, uy: float) -> bool:
    """The queue is on the agent's road. (ux, uy) is a lane's direction, at (dx, dy) from the agent."""
    ahead, right = in_frame(car, dx, dy)
    is_along = ux * car.hx + uy * car.hy > 0.7 and abs(right) < _QUEUE_WIDTH + _QUEUE_FAN * abs(ahead)
    return world.queue_speed < math.inf and is_along


@helper
def draw_sites(
    grid: Grid, world: World, car: Car, agent: Agent, chance: float, may_queue: bool, sites: NDArray[np.int32]
) -> int:
    """Fill `sites`, in random order, with those on which someone comes into the agent's circle now.

    `chance` is that of a site in a steady flow. In the band, it is scaled by the flow that has crossed
    since the last upkeep. A site that does not move gets its one chance as it enters.
    """
    last, inner, count = agent.surroundings, radius_for(world, car), 0
    outer, elapsed = inner + BAND, (world.ticks - last.tick) * world.dt
    x, y, least = car.x - grid.left, car.y - grid.top, inner * inner if last.radius > 0.0 else 0.0
    first_row, last_row = cell_range(y - outer, y + outer, grid.cell, grid.rows)
    for row in range(first_row, last_row + 1):  # Memory fetches the rows side by side.
        first_column, last_column = cell_range(x - outer, x + outer, grid.cell, grid.columns)
        fetch_range(grid.pieces, *row_span(grid, row, first_column, last_column))
    for row in range(first_row, last_row + 1):
        above = max(abs((row + 0.5) * grid.cell - y) - grid.cell / 2, 0.0)
        chord = math.sqrt(max(outer * outer - above * above, 0.0))
        first_column, last_column = cell_range(x - chord, x + chord, grid.cell, grid.columns)
        first, end = row_span(grid, row, first_column, last_column)
        # The cells that lie wholly inside the circle are skipped.
        chord = math.sqrt(max(least - (above + grid.cell) ** 2, 0.0))
        left, right = cell_range(x - chord, x + chord, grid.cell, grid.columns)
        skip, resume = row_span(grid, row, left + 1, max(right - 1, left))
        for number in range(first, end - resume + skip):
            site = grid.pieces[number + (resume - skip) * (number >= skip)]
            dx, dy = site.x - x, site.y - y
            if not least <= dx * dx + dy * dy <= outer * outer:
                continue
            vx, vy, share = site.dx / SITE_SCALE, site.dy / SITE_SCALE, chance
            if may_queue and world.queue_speed < math.inf:
                speed = norm(vx, vy)
                if is_in_queue(world, car, dx, dy, vx / speed, vy / speed):
                    vx, vy = vx * world.queue_speed / speed, vy * world.queue_speed / speed
                    share = _QUEUE_FILL
            if last.radius > 0.0:
                outside = norm(dx + car.x - last.x, dy + car.y - last.y) - last.radius - BAND
                distance = norm(dx, dy)
                crossed = outside + outer - distance - elapsed * (dx * vx + dy * vy) / distance
                share *= outside > 0.0 if vx == vy == 0.0 else crossed / BAND
            if share > 0.0 and uniform(world.dice) < share and count < len(sites):
                place = below(world.dice, count + 1)
                sites[count], sites[place] = sites[place], site.index
                count += 1
    return count
