"""Train the pretrained driver anew, on generated worlds alone and one core. It needs torch 2.9 or later.

python examples/train_driver.py --out driver.npz
highway-nav evaluate --policy driver.npz --suite city

The network imitates the reference driver, in the states that its own driving leads to (DAgger). Emergencies
are rare, so it rehearses its worst mistakes, and the seconds before each failure, far more than the rest.
"""

import argparse
import time
from collections import Counter, deque
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch
from torch import nn

from highway_nav import storage
from highway_nav.cli.outputs import Origin, add_overwrite_argument, check_outputs
from highway_nav.envs.pretrained.network import HARDEST_BRAKING, MOST_ACCELERATION, UNITS, Pursuit, SetNetwork
from highway_nav.envs.spaces.observations import sensor_for
from highway_nav.sim.sensors.base import DEFAULT_CONTEXT

OBSERVATION = {
    "type": "CityDriving",
    "road_users": 12,
    "maximum_range": 100.0,
    "lane_frame": True,
    "lane_rays": 16,
    "curb_range": 15.0,
    "waypoints": 8,
    "spacing": 7.5,
    "feasibility": True,
}
SENSOR = sensor_for(OBSERVATION, DEFAULT_CONTEXT)
FIRST_USER, (USERS, USER_SIZE) = SENSOR.slices["road_users"].start, SENSOR.shapes["road_users"]
# A network that sees its last acceleration and steering learns to repeat them.
LAST_ACTION = [1, 2]

# The network has no memory, so it can learn at 5 Hz, on states that differ more, and then drive at 10 Hz.
STEP = 0.2  # [s]
CONFIG = {
    "observation": OBSERVATION,
    "policy_frequency": 1 / STEP,
    "stop_sign_terminal": True,
    "hazard_rate": 12.0,
    "max_map_bytes": 8 << 30,
}
VARIED = {
    "vehicle_length": [3.9, 5.9],
    "vehicle_width": [1.7, 2.3],
    "start_offset": 1.0,
    "short_trip_chance": 0.3,
    "sticking_out_share": 0.4,
}
HURRIED = {
    "traffic_speed_factor": [[0.7, 1.0], [1.1, 1.5]],
    "traffic_headway": [[0.5, 0.9], [1.0, 1.7]],
    "traffic_imperfection": [0.1, 0.7],
}
WIDE_AND_FAST = {"speed_limits": [13.9, 17.9, 20.1], "multi_lane_share": 0.7, "shoulder": [0.2, 3.0]}
# Each kind of world: its share of the batch, its share of the maps, and its config.
WORLDS = [
    (0.44, 0.5, {"randomize": {"density": [0.4, 1.3]}}),
    (0.16, 0.15, VARIED | {"map_seed": 1000, "randomize": HURRIED | {"density": [0.1, 1.3]}}),
    (
        0.15,
        0.15,
        VARIED
        | {"map_seed": 2000, "generation_params": WIDE_AND_FAST | {"motorway_chance": 0.0}}
        | {"randomize": HURRIED | {"density": [0.1, 1.2]}},
    ),
    (
        0.18,
        0.1,
        VARIED
        | {"generation_params": {"style": "motorway", "target_num_endpoints": 30}, "queue_chance": 0.35}
        | {"parked_density": 0.2, "pedestrian_density": 0.2}
        | {"randomize": HURRIED | {"traffic_density": [0.5, 2.0]}},
    ),
    (
        0.07,
        0.1,
        VARIED | {"generation_params": {"style": "town"}, "randomize": {"density": [0.0, 1.0]}},
    ),
]

CODES, WIDTH, DEPTH = 96, 256, 3
LEARNING_RATE = 2e-3
ROUND = 768  # steps for each update
# How many states each memory holds, and how many of a minibatch come from it.
MEMORIES = {"recent": (1_000_000, 1344), "mistakes": (400_000, 512), "failures": (200_000, 192)}
MISTAKE = np.array([2.5, 0.4]) / UNITS  # [m/s2] and [m] from the reference driver's choice
RUN_UP, LAST_SECOND = 18, 5  # steps before a failure
FAILURES = ("crashed", "off_road", "navigation_failure", "red_light", "stop_sign")


def part(observations, name):
    return observations[:, SENSOR.slices[name]].reshape(-1, *SENSOR.shapes[name])


def mirror():
    """For each value of an observation's mirror image: where it comes from, and its sign."""
    sources, signs = np.arange(SENSOR.size), np.ones(SENSOR.size, np.float32)
    sideways = {"ego": [2, 4, 6], "waypoints": 1, "lane": [0, 1, 6], "path": 1, "road_users": [5, 7, 10, 13]}
    for name, columns in sideways.items():
        part(signs[None], name)[..., columns] = -1
    swapped = {"lane_lidar": -np.arange(16), "feasibility": [2, 1, 0], "lane": [0, 1, 2, 4, 3, *range(5, 12)]}
    for name, order in swapped.items():
        sources[SENSOR.slices[name]] = sources[SENSOR.slices[name]][order]
    sources[SENSOR.slices["strips"]] = part(sources[None], "strips")[:, :, [4, 3, 2, 1, 0, 7, 6, 5]].ravel()
    return sources, signs


class Largest(torch.autograd.Function):
    """`amax` over the first axis. The gradient of torch's own takes longer than the rest of the network."""

    @staticmethod
    def forward(context, values):
        largest = values.amax(0)
        context.save_for_backward(values, largest)
        return largest

    @staticmethod
    def backward(context, gradient):
        values, largest = context.saved_tensors
        return torch.ops.aten.threshold_backward(gradient.expand_as(values), values - largest, -1e-20)


class Network(nn.Module):
    """`SetNetwork`, in torch."""

    def __init__(self, observations):
        super().__init__()
        own, users = observations[:, :FIRST_USER], observations[:, FIRST_USER:].reshape(-1, USER_SIZE)
        self.mean = np.concatenate([own.mean(0), np.tile(users.mean(0), USERS)])
        self.scale = 1 / (np.concatenate([own.std(0), np.tile(users.std(0), USERS)]) + 0.1)
        self.scale[LAST_ACTION] = 0.0
        self.encoder = nn.ModuleList([nn.Linear(USER_SIZE, CODES), nn.Linear(CODES, CODES)])
        self.trunk = nn.ModuleList(nn.Linear(n, WIDTH) for n in [FIRST_USER + CODES] + [WIDTH] * (DEPTH - 1))
        self.head = nn.Linear(WIDTH, 2)
        # Where the CPU has bfloat16, it is four times as fast. Elsewhere it is slower.
        self.dtype = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32

    def inputs(self, observations):
        return torch.from_numpy((observations - self.mean) * self.scale).to(self.dtype)

    def forward(self, inputs):
        with torch.autocast("cpu", enabled=self.dtype == torch.bfloat16):
            users = inputs[:, FIRST_USER:].unflatten(1, (USERS, USER_SIZE)).transpose(0, 1).flatten(0, 1)
            codes = self.encoder[1](self.encoder[0](users).relu_()).view(USERS, -1, CODES)
            values = torch.cat([inputs[:, :FIRST_USER], Largest.apply(codes).relu()], 1)
            for layer in self.trunk:
                values = layer(values).relu_()
        return self.head(values.float())

    def exported(self):
        """With the scaling of the inputs folded into the first layers."""
        encoder, trunk = (
            [(layer.weight.detach().numpy().T.copy(), layer.bias.detach().numpy().copy()) for layer in part]
            for part in (self.encoder, [*self.trunk, self.head])
        )
        for (weights, biases), part in ((trunk[0], slice(FIRST_USER)), (encoder[0], slice(-USER_SIZE, None))):
            scaled = weights[: len(self.scale[part])]
            scaled *= self.scale[part, None]
            biases -= self.mean[part] @ scaled
        return SetNetwork(SENSOR, encoder, trunk)


def make_worlds(count, maps):
    envs, first, total = gym.make_vec("nav-city-v0", count, config=CONFIG), 0, 0.0
    for share, map_share, config in WORLDS:
        total += share
        end = round(total * count)
        envs.configure_worlds(config | {"num_maps": max(round(map_share * maps), 1)}, np.arange(first, end))
        first = end
    return envs


def hurry(envs, observations):
    """Give the reference driver people's habits: a shorter headway, and the speed of the flow.

    A log's cars cannot brake, so they run into a driver who is slower than they expect.
    """
    speed, limit = 20 * part(observations, "ego")[:, [0, 3]].T
    nearest = part(observations, "strips")[:, :, 5:].reshape(len(speed), -1, 3)  # in each of three lanes
    speeds = speed[:, None] + 10 * nearest[..., 1]
    flows = (nearest[..., 0] < 0.8) & (speeds > 0.7 * limit[:, None])
    flow = (speeds * flows).sum(1) / flows.sum(1).clip(1)
    for_bends = 20 * part(observations, "lane")[:, 10]
    driver = envs.simulation.state.cars["driver"][:, 0]
    wanted = np.max([flow + 0.5, 1.08 * limit, 0.97 * speed], axis=0)  # The last makes it slow gently.
    driver["speed_factor"] = (np.minimum(wanted, for_bends) / limit).clip(1.0, 1.4)
    driver["headway"], driver["exponent"] = 0.9, 8.0


def labels(pursuit, expert_actions):
    wanted = pursuit.outputs(expert_actions) * UNITS
    # A car that waits holds its brake. With a label of 0, any error would have it creep over the line.
    waits = (pursuit.speed < 0.5) & (wanted[:, 0] < 0.02)
    wanted[:, 0] = np.where(waits, np.minimum(wanted[:, 0], -1.0), wanted[:, 0].clip(None, MOST_ACCELERATION))
    return wanted / UNITS


def brake_in_hindsight(wanted, at_fault):
    """For the labels before a collision, the latest first.

    The reference driver lets go of the brake once it is too late, and misjudges places that it avoids.
    """
    hardest = -HARDEST_BRAKING / UNITS[0]
    braked = np.flatnonzero(wanted[: 2 * LAST_SECOND, 0].numpy() < 0.9 * hardest)
    wanted[: max(braked.max(initial=0), LAST_SECOND * at_fault), 0] = float(hardest)


class Memory:
    """The latest so many inputs, with their labels."""

    def __init__(self, size, dtype):
        self.inputs, self.labels = torch.empty(size, SENSOR.size, dtype=dtype), torch.empty(size, 2)
        self.added = 0

    def add(self, inputs, labels):
        rows = (self.added + torch.arange(len(inputs))) % len(self.inputs)
        self.inputs[rows], self.labels[rows], self.added = inputs, labels, self.added + len(inputs)

    def sample(self, count):
        rows = torch.randint(min(self.added, len(self.inputs)), (count,))
        return self.inputs.index_select(0, rows), self.labels.index_select(0, rows)


class Trainer:
    def __init__(self, envs, seed):
        torch.manual_seed(seed)
        self.envs, self.random, self.endings = envs, np.random.default_rng(seed), Counter()
        seen = [envs.reset(seed=seed * envs.num_envs)[0]]
        seen += [envs.step(envs.expert_actions())[0] for _ in range(64)]
        self.observations, seen, (sources, signs) = seen[-1], np.concatenate(seen), mirror()
        self.network = Network(np.concatenate([seen, seen[:, sources] * signs]))
        self.sources, self.signs = torch.from_numpy(sources), torch.from_numpy(signs).to(self.network.dtype)
        self.noise, self.ages = np.zeros((envs.num_envs, 2)), np.zeros(envs.num_envs, int)
        self.history = deque(maxlen=RUN_UP)
        self.memories = {name: Memory(size, self.network.dtype) for name, (size, _) in MEMORIES.items()}
        hidden = [layer.weight for layer in (self.network.encoder[1], *self.network.trunk)]
        others = [own for own in self.network.parameters() if not any(own is weight for weight in hidden)]
        self.optimizers = [
            torch.optim.Muon(hidden, weight_decay=0.05, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
            torch.optim.Adam(others, betas=(0.9, 0.99), fused=True),
        ]

    @torch.no_grad()
    def drive(self, expert_share):
        """One step in every world."""
        envs, random = self.envs, self.random
        hurry(envs, self.observations)
        inputs, pursuit = self.network.inputs(self.observations), Pursuit(SENSOR, self.observations)
        outputs, wanted = self.network(inputs).numpy(), labels(pursuit, envs.expert_actions())
        # Noise that lasts, and now and then a jolt, show the network how to recover.
        self.noise = 0.8 * self.noise + 0.05 * random.standard_t(2, outputs.shape).clip(-30, 30)
        chosen = np.where(random.random((len(outputs), 1)) < expert_share, wanted, outputs) + self.noise
        self.observations, _, terminated, truncated, info = envs.step(pursuit.actions(chosen))

        is_mistake = torch.from_numpy((np.abs(outputs - wanted) > MISTAKE).any(1))
        wanted = torch.from_numpy(wanted)
        self.history.appendleft((inputs, wanted))
        self.memories["recent"].add(inputs, wanted)
        self.memories["mistakes"].add(inputs[is_mistake], wanted[is_mistake])
        ended, self.ages = terminated | truncated, self.ages + 1
        for world in np.flatnonzero(terminated & ~info["is_success"]):
            steps = [(seen[world], label[world]) for seen, label in self.history][
                : max(self.ages[world] - 1, 1)
            ]
            seen, label = map(torch.stack, zip(*steps, strict=True))
            if info["crashed"][world]:
                brake_in_hindsight(label, info["at_fault"][world])
            self.memories["failures"].add(seen, label)
        self.ages[ended] = 0
        self.endings.update({name: info[name][ended].sum() for name in ("is_success", *FAILURES)})
        self.endings.update(timeout=(truncated & ~terminated).sum(), trips=ended.sum())

    def learn(self, learning_rate):
        parts = []
        for name, (_, count) in MEMORIES.items():  # A memory that is nearly empty would be learnt by heart.
            parts.append(
                self.memories[name if self.memories[name].added > 8 * count else "recent"].sample(count)
            )
        inputs, wanted = map(torch.cat, zip(*parts, strict=True))
        inputs[::2] = inputs[::2].gather(1, self.sources.expand_as(inputs[::2])) * self.signs
        wanted[::2, 1] *= -1
        outputs = self.network(inputs)
        pedal, side = nn.functional.smooth_l1_loss(outputs, wanted, beta=0.5, reduction="none").T
        # Where the network cannot tell whether to brake hard, it had better.
        brakes_too_little = (wanted[:, 0] < -2.0 / UNITS[0]) & (outputs[:, 0] > wanted[:, 0])
        loss = (pedal * (1 + brakes_too_little) + 2 * side).mean()
        self.network.zero_grad()
        loss.backward()
        for optimizer in self.optimizers:
            optimizer.param_groups[0]["lr"] = learning_rate
            optimizer.step()
        return loss.item()

    def train(self, steps, reports=20):
        """Yields a line on its progress, so many times."""
        length, start = max(ROUND // self.envs.num_envs, 1), time.process_time()
        rounds = max(steps // (length * self.envs.num_envs), 1)
        for number in range(rounds):
            for _ in range(length):
                self.drive(expert_share=1 - number / 200)
            loss = self.learn(LEARNING_RATE * min((number + 1) / 20, 1 - number / rounds))
            if (number + 1) * reports // rounds > number * reports // rounds:
                trips, minutes = max(self.endings.pop("trips"), 1), (time.process_time() - start) / 60
                shares = ", ".join(f"{name} {count / trips:.1%}" for name, count in self.endings.items())
                yield f"{(number + 1) / rounds:4.0%} {minutes:4.1f} min: {shares}; loss {loss:.3f}"
                self.endings.clear()


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--steps", type=int, default=21_000_000, help="of 0.2 s (default: %(default)s)")
    parser.add_argument("--maps", type=int, default=240, help="to train on (default: %(default)s)")
    parser.add_argument("--worlds", type=int, default=256, help="in the batch (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, help="default: driver.npz")
    add_overwrite_argument(parser)
    arguments = parser.parse_args(argv)
    path = arguments.out or Path("driver.npz")
    if min(arguments.steps, arguments.maps, arguments.seed + 1) < 1 or arguments.worlds < 16:
        parser.error("--steps and --maps must be at least 1, --seed at least 0, and --worlds at least 16")
    if path.suffix != ".npz":
        parser.error("--out must end in .npz")
    training = {name: getattr(arguments, name) for name in ("steps", "maps", "worlds", "seed")}
    origin = Origin("train_driver.py", training)
    try:  # Before training, so that none is wasted.
        storage.check_writable(path)
        check_outputs({path: origin}, arguments.overwrite or arguments.out is not None)
    except OSError as error:
        parser.error(str(error))

    torch.set_num_threads(1)
    trainer = Trainer(make_worlds(arguments.worlds, arguments.maps), arguments.seed)
    for line in trainer.train(arguments.steps):
        with origin.stamping():  # An interruption leaves the latest network.
            trainer.network.exported().save(path, training=training)
        print(line, flush=True)
    print(f"Saved {path}, after {time.process_time() / 60:.1f} CPU-minutes in all")


if __name__ == "__main__":
    main()
