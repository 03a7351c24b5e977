"""The records that make up a world. They are plain data: numbers, and positions in tables."""

import math

import numpy as np

from highway_nav.compiler.jit import inline
from highway_nav.compiler.records import Float32, Int8, Int16, Int32, Record
from highway_nav.geometry.boxes import Box
from highway_nav.maps.scenario import KINDS
from highway_nav.navigation.lookup import Progress
from highway_nav.sim.keys import Flag, Parameters, Span, flag, integer, real, seconds, span

# What moves a car.
ABSENT, CONTROLLED, TRAFFIC, REPLAYED, EXTERNAL, WALKING, PARKED = range(7)
VEHICLE, PEDESTRIAN, CYCLIST = map(KINDS.index, ("vehicle", "pedestrian", "cyclist"))

# A driver's habits.
CUTS_IN, BRAKES_HARD, YIELDS_LATE, IGNORES_AGENTS, RUNS_RED = 1, 2, 4, 8, 16
QUEUES = 32  # It moves with the episode's queue.
KEEPS_LANE = 64  # It changes neither its lane nor its route.
SCRIPTED = 128  # It plays a hazard, so it stays however far the agents are.

CAR_LENGTH, CAR_WIDTH = 5.0, 2.0
"""[m]"""
MAX_CARS = 100_000
NO_SLOT = 1 << 30
"""Past every slot."""
USUAL_TRAFFIC = 20
"""Where no number of cars is given; fewer on a map that they would crowd."""
STANDING = 0.3
"""[m/s] A slower car has halted."""
FAR = 1e12
"""[m] The x of absent cars, which sorts them last."""


class Body(Box):
    """What others can see of a road user."""

    heading: float  # [rad]
    speed: float  # [m/s]
    acceleration: float  # [m/s2]
    steering: float  # [rad]
    id: Int32  # not used again within the world's episode
    kind: Int8  # in `KINDS`
    present: bool  # This and the next follow from the car's role: see `set_role`.
    controlled: bool
    crashed: bool


class LanePosition(Record):
    """Where a car is on the lanes. It follows from the pose, and from where the car was before."""

    along: float  # its segment [m]
    offset: float  # to the right of it [m]
    segment: Int32
    lane: Int32  # that segment's
    previous_lane: Int32  # or -1
    vacated: Int32  # the segment alongside that it has not fully left, or -1


class Gains(Record):
    """How hard a linear driver, one of highway-env's `other_vehicles_type`, responds."""

    speed: Float32  # to the speed that it lacks [1/s]
    closing: Float32  # to a slower leader [1/s]
    gap: Float32  # to the gap that it lacks [1/s2]


class Driver(Record):
    odometer: float  # [m]
    loan_end: Float32  # the odometer's reading by which it will be back from the borrowed lane
    route_end: Float32  # and by which traffic drops its route, or until which an agent waits for no gap
    speed_factor: Float32  # its share of the speed that the road allows
    headway: Float32  # [s]
    max_acceleration: Float32  # [m/s2]
    exponent: Float32  # of IDM's speed term
    politeness: Float32
    waiting_time: Float32  # how long it has stood still [s]
    until_rethink: Float32  # until it next considers a lane change or a new goal [s]
    until_recovery: Float32  # until it drives on after a crash [s]
    shift: Float32  # the offset at which it wants to drive, to pass something [m]
    slope: Float32  # how steeply it may get there: metres sideways per metre
    wander: Float32  # how far it strays from the middle of its lane [m]
    bias: Float32  # the offset at which it drives with nothing to pass [m]
    top_speed: Float32  # [m/s]
    halt_at: Float32  # the odometer's reading at which it stops, or inf
    until_release: Float32  # for how long it brakes hard [s]
    borrowed: Int32  # a segment of the lane on which it passes a stalled car, or -1
    signal: Int8  # the side on which it asks for a gap: -1 left, 1 right, or 0
    habits: Int16
    # On the roads of highway-env's own tasks:
    target_lane: Int16  # that it steers along, in `StockRoad.lanes`; or -1
    gains: Gains


# A claim's status: it lacks nothing or may not ask; it asks; or it would ask, but could not leave.
NO_CLAIM, WANTS, NO_ROOM = range(3)
# To end a gridlock, a car squeezes by another, backs off for one, or backs up and then squeezes by.
# After that it is wary: it heeds bodies as well as claims.
NO_MANOEUVRE, WARY, SQUEEZES, BACKS_OFF, SHUNTS = range(5)


class Claim(Record):
    """A car's right of way. Its distances are readings of the odometer, so they hold as the car moves."""

    held: float  # up to here, the car has right of way
    wanted: float  # up to here, it asks for it
    inside: float  # where the passage that it has entered ends
    refused: Float32  # how long it has asked in vain at this line [s]
    idle: Float32  # how long it has stood with no reason [s]
    manoeuvre_end: Float32  # where its manoeuvre ends
    manoeuvre_time: Float32  # how long that may still take [s]
    halted_at: Int32  # the zone at whose stop sign it has halted, or -1
    waits_for: Int32  # the car that holds it up, or -1
    rival: Int32  # a starved car at a red light, in whose way it must not come to wait; or -1
    status: Int8
    rank: Int8  # see `rank_under`
    manoeuvre: Int8
    lock: Int8  # of its wheels when it backs up, in hundredths of a full lock to the right
    circles: bool  # Its route never leaves the junction ahead, such as a roundabout, so it needs another.
    is_early: bool  # It has yet to drive up to its line.
    is_at_red: bool  # It is starved, and its green is not yet near.
    is_free: bool  # It sees no line that it must stop at.
    is_held_up: bool  # It has a reason to stand, or soon will.
    presses_on: bool  # To end a gridlock, it drives as far as its way is free of bodies.


# A walk's stages. In the last two, it is on the road.
STROLLING, LINGERING, WAITING, BLOCKED, CROSSING = range(5)


class Walk(Record):
    """Where a pedestrian is going."""

    x: Float32  # the point that it heads for
    y: Float32
    leg: Int32  # in `Streets.legs`, or -1 if it stops at that point
    stage: Int8


class Car(Body):
    """Any road user."""

    role: Int8
    keeps_goal: bool  # A user gave it its goal, which it has yet to reach.
    detour: Int8  # Round a jam, it follows `CompiledScene.detours[detour - 1]`; or 0.
    goal: Int32  # in `CompiledScene.goals`, or -1
    track: Int32  # in the log, or -1
    rank: Int32  # its place in `Batch.order`
    walk: Walk
    place: LanePosition
    driver: Driver
    claim: Claim


class Surroundings(Record):
    """The circle round an agent in which nobody comes or goes, as it was when last kept up."""

    x: float
    y: float
    radius: float  # 0 if it has yet to be filled
    tick: int
    goal: int  # the segment to which the agent's hazards were planned


MOST_HAZARDS = 8
"""On one trip."""


class Hazard(Record):
    site: Int32  # the segment of the agent's route at which it happens
    start: Int32  # the segment on which its actor appears
    way: Int32  # what else its kind needs: see `find_site`
    actor: Int32  # a slot
    actor_id: Int32
    kind: Int8  # in `HAZARDS`
    stage: Int8


class Agent(Record):
    """The trip of a controlled car. Agent i of a world drives its car i."""

    progress: Progress
    surroundings: Surroundings
    best: float  # the lowest cost-to-go that it has been rewarded for [m]
    initial: float  # its cost-to-go at the start [m]
    completion: float  # the largest share of that which it has covered
    target_speed: float  # of meta-actions [m/s]
    entered_at: float  # the signals' time when it passed the start of its lane [s]
    last_halt: float  # its odometer when it last stood [m]
    halted_for: float  # how far before the start of its lane that was [m]
    time_at_sign: float  # how long it has been slow at a stop sign's line [s]
    log_delay: float  # by how much it runs behind its track [s]; NaN if this trip is not its track's
    touched_at: int  # the last physics step in which it touched a road user
    track: Int32  # in the log, whose car it took over in this episode; or -1
    target: Int32  # the segment that meta-actions steer along
    first_lane: Int32  # where it started
    was_placed: bool  # by a user's `start`
    in_lane: bool
    in_fork: bool  # It has yet to be judged for entering its lane.
    has_acted: bool  # in this episode
    was_at_fault: bool  # for touching that road user


class Outcome(Record):
    """What an agent is told of a step, besides its reward terms."""

    reward: float
    speed: float
    distance_to_goal: float
    route_completion: float
    cost: float  # how many of `at_fault`, `off_road`, `red_light` and `stop_sign` are set
    hit_id: Int32  # of the road user that it touched, or -1
    hit_kind: Int8  # in `KINDS`, or -1
    hazard: Int8  # in `HAZARDS`: one that was set off, or -1
    hazards_ahead: Int8  # how many lie in wait on the route
    hit_replayed: bool  # That road user follows a log, so it could not react.
    at_fault: bool
    terminated: bool
    truncated: bool
    crashed: bool
    off_road: bool
    navigation_failure: bool
    red_light: bool
    stop_sign: bool
    is_success: bool


class WorldConfig(Parameters):
    """The keys that the engine reads, whatever the task."""

    policy_frequency: float = real(10, 0.01, 1000)
    simulation_frequency: float = real(10, 0.1, 1000)
    collision_terminal: Flag = flag(True)
    duration: float = seconds(180)
    goal_distance: Span = span([250, 500], 10, spread=0.1)
    vehicle_length: Span = span(CAR_LENGTH, 1, 18, optional=True)
    vehicle_width: Span = span(CAR_WIDTH, 0.5, 4, optional=True)
    vehicles_count: float = integer(USUAL_TRAFFIC, 0, MAX_CARS, optional=True)
    reactive: Flag = flag(False)
    traffic_length: Span = span([CAR_LENGTH, CAR_LENGTH], 2, 6)
    traffic_width: Span = span([CAR_WIDTH, CAR_WIDTH], 1, 2.4)
    traffic_speed_factor: Span = span([0.8, 1.1], 0.1, 2)
    traffic_headway: Span = span([1.0, 1.7], 0.3, 10)
    traffic_acceleration: Span = span([1.4, 2.6], 0.3, 10)
    traffic_politeness: Span = span([0.0, 0.5], 0, 1)
    traffic_reaction_time: float = real(0.2, 0.01, 0.5)
    traffic_wander: Span = span([0.0, 0.0], 0, 2)
    traffic_imperfection: float = real(0.0, 0, 1)


class Dice(Record):
    state: np.uint64
    cut: float  # the share of a deck of scenes that lies before the world's first
    dealt: int  # episodes that it has taken from the deck


class World(Record):
    config: WorldConfig  # as drawn for this episode. It comes first, for `Batch.world_numbers`.
    dice: Dice
    dt: float  # of a physics step [s]
    clock: float  # what its signals' time was at the start [s]
    duration: float  # [s]
    crowding: float  # this episode's factor on the density of moving road users
    queue_speed: float  # the mean speed of this episode's queue, or inf [m/s]
    ticks: int  # physics steps so far
    scene: int  # its number in the source
    slot: Int32  # the scene's place in the pool, or -1 while Python loads it
    substeps: Int32  # physics steps per action
    decide_every: Int32  # physics steps per decision of the traffic
    agents: Int32  # its first so many cars are those of agents
    count: Int32  # cars in use, present or not
    traffic: Int32  # how many of those are TRAFFIC, with all the local slots
    # The slots for local road users, who come and go around the agents. `count` grows as they are needed.
    first_local: Int32
    end_local: Int32
    next_id: Int32
    scene_chosen: bool  # The next episode is on `scene`, without a draw.
    out_of_time: bool


@inline
def set_role(car: Car, role: int) -> None:
    car.role, car.present, car.controlled = role, role != ABSENT, role == CONTROLLED


@inline
def remove(car: Car) -> None:
    set_role(car, ABSENT)
    car.x = car.last_x = FAR


@inline
def drop_claim(car: Car) -> None:
    """With all that the driver had planned for the lane that it was on."""
    claim, driver = car.claim, car.driver
    claim.held = claim.wanted = claim.inside = -math.inf
    claim.status, claim.waits_for, claim.presses_on = NO_CLAIM, -1, False
    claim.manoeuvre, claim.lock, claim.manoeuvre_end, claim.manoeuvre_time = NO_MANOEUVRE, 0, 0.0, 0.0
    driver.shift, driver.signal, driver.borrowed = 0.0, 0, -1


@inline
def give_id(world: World, car: Car) -> None:
    car.id, world.next_id = world.next_id, world.next_id + 1
