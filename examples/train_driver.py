"""Train the pretrained driver anew, on generated worlds alone and one core. It needs torch 2.9 or later.

python examples/train_driver.py --out driver.npz
highway-nav evaluate --policy driver.npz --suite city

The network first imitates the reference driver, in the states that its own driving leads to (DAgger).
PPO then takes over, and the weight of imitation fades.
"""

import argparse
import time
from collections import Counter
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch
from torch import nn

from highway_nav import storage
from highway_nav.cli.outputs import Origin, add_overwrite_argument, check_outputs
from highway_nav.envs.pretrained.network import MOST_ACCELERATION, UNITS, Pursuit, SetNetwork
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

# The network has no memory, so it can learn at 5 Hz, for half the cost, and then drive at 10 Hz.
STEP = 0.2  # [s]
CONFIG = {
    "observation": OBSERVATION,
    "policy_frequency": 1 / STEP,
    "stop_sign_terminal": True,
    "progress_reward": 0.025,
    "arrived_reward": 2.5,
    "stop_sign_reward": -10.0,
    "idle_reward": -0.2,
    "speeding_reward": 0.0,  # See `shaping`.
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

ROLLOUT, MINIBATCH, EPOCHS = 32, 2048, 2
CODES, WIDTH, DEPTH = 64, 256, 3
DISCOUNT, TRACE, CLIP, VALUE_UNIT = 0.98, 0.9, 0.2, 5.0
ENDINGS = ("is_success", "crashed", "off_road", "navigation_failure", "red_light", "stop_sign")


def schedule(done):
    """The settings once this share of the training is done."""
    knots = [0.0, 0.01, 0.2, 0.24, 0.6, 1.0]
    rows = {
        "learning_rate": [2e-3, 2e-3, 1e-3, 5e-4, 4e-4, 1e-5],
        "expert_share": [1.0, 0.0, 0.0, 0.0, 0.0, 0.0],
        "imitation": [1.0, 1.0, 1.0, 0.3, 0.05, 0.02],
        "ppo": [0.0, 0.0, 0.0, 1.0, 1.0, 1.0],
        "noise": [0.3, 0.3, 0.3, 0.35, 0.3, 0.2],
    }
    return {name: float(np.interp(done, knots, values)) for name, values in rows.items()}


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
    """`SetNetwork`, with the value of the state as a third output."""

    def __init__(self, observations):
        super().__init__()
        own, users = observations[:, :FIRST_USER], observations[:, FIRST_USER:].reshape(-1, USER_SIZE)
        self.mean = np.concatenate([own.mean(0), np.tile(users.mean(0), USERS)])
        self.scale = 1 / (np.concatenate([own.std(0), np.tile(users.std(0), USERS)]) + 0.1)
        self.scale[LAST_ACTION] = 0.0
        self.encoder = nn.ModuleList([nn.Linear(USER_SIZE, CODES), nn.Linear(CODES, CODES)])
        self.trunk = nn.ModuleList(nn.Linear(n, WIDTH) for n in [FIRST_USER + CODES] + [WIDTH] * (DEPTH - 1))
        self.head = nn.Linear(WIDTH, 3)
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
        outputs = self.head(values.float())
        return outputs[:, :2], outputs[:, 2]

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
        trunk[-1] = trunk[-1][0][:, :2].copy(), trunk[-1][1][:2]
        return SetNetwork(SENSOR, encoder, trunk)


def make_worlds(count, maps):
    envs, first, total = gym.make_vec("nav-city-v0", count, config=CONFIG), 0, 0.0
    for share, map_share, config in WORLDS:
        total += share
        end = round(total * count)
        envs.configure_worlds(config | {"num_maps": max(round(map_share * maps), 1)}, np.arange(first, end))
        first = end
    return envs


def part(observations, name):
    return observations[:, SENSOR.slices[name]].reshape(-1, *SENSOR.shapes[name])


def shaping(observations, info):
    """Rewards for going with the flow, for comfort, for safe gaps, and for the middle of the lane."""
    speed, acceleration, steering, limit = part(observations, "ego")[:, :4].T * [[20], [5], [1], [20]]
    strips = part(observations, "strips")[:, :, 5:]
    flow = np.where(strips[..., 0] < 0.75, speed[:, None, None] + 10 * strips[..., 1], 0).max(axis=(1, 2))
    excess, allowed = (
        info["rewards"]["speeding_reward"],
        STEP * np.clip(flow - limit, 0.1 * limit, 0.6 * limit),
    )
    pace = CONFIG["progress_reward"] * np.minimum(excess, 4 * allowed - 3 * excess)
    yaw_rate = np.abs(speed * np.tan(steering)) / (10 * part(observations, "size")[:, 0].clip(0.1))
    discomfort = (speed * yaw_rate - 3.5).clip(0, 3) + 5 * (yaw_rate - 0.8).clip(0, 0.5)
    discomfort += (-acceleration - 3.0).clip(0) + 0.05 * acceleration**2
    offset = np.abs(2 * part(observations, "lane")[:, 1]).clip(0, 1.5)
    # A log's cars cannot brake for the driver, so it must not need those behind it to.
    own_braking, their_braking = part(observations, "strips")[:, :, 2, 2].T
    danger = 2 * (own_braking - 0.55).clip(0) + 0.4 * their_braking
    return pace - STEP * (0.2 * discomfort + 0.06 * offset + danger)


def labels(pursuit, expert_actions):
    wanted = pursuit.outputs(expert_actions) * UNITS
    # A car that waits holds its brake. With a label of 0, any error would have it creep over the line.
    waits = (pursuit.speed < 0.5) & (wanted[:, 0] < 0.02)
    wanted[:, 0] = np.where(waits, np.minimum(wanted[:, 0], -1.0), wanted[:, 0].clip(None, MOST_ACCELERATION))
    return wanted / UNITS


class Trainer:
    def __init__(self, envs, seed):
        torch.manual_seed(seed)
        self.envs, self.random, self.endings = envs, np.random.default_rng(seed), Counter()
        seen = [envs.reset(seed=seed * envs.num_envs)[0]]
        for _ in range(2 * ROLLOUT):
            observations, _, terminated, truncated, _ = envs.step(envs.expert_actions())
            seen.append(observations)
        self.observations, self.ended = observations, terminated | truncated
        self.network = network = Network(np.concatenate(seen))
        hidden = [layer.weight for layer in (network.encoder[1], *network.trunk)]
        others = [weights for weights in network.parameters() if not any(weights is own for own in hidden)]
        self.optimizers = [
            torch.optim.Muon(hidden, weight_decay=0.02, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
            torch.optim.Adam(others, betas=(0.9, 0.99), fused=True),
        ]

    @torch.no_grad()
    def collect(self, settings):
        """One rollout in every world, with each step's advantage."""
        steps, envs = [], self.envs
        for _ in range(ROLLOUT):
            inputs, pursuit = self.network.inputs(self.observations), Pursuit(SENSOR, self.observations)
            means, values = (outputs.numpy() for outputs in self.network(inputs))
            wanted = labels(pursuit, envs.expert_actions())
            noise = self.random.standard_normal(means.shape, np.float32)
            is_expert = self.random.random((len(means), 1)) < settings["expert_share"]
            chosen = np.where(is_expert, wanted, means) + settings["noise"] * noise
            self.observations, rewards, terminated, truncated, info = envs.step(pursuit.actions(chosen))
            rewards = (rewards + shaping(self.observations, info)) / VALUE_UNIT
            # The step after an episode's last only starts the next.
            steps.append((inputs, wanted, chosen, noise, values, rewards, terminated, ~self.ended))
            self.ended = terminated | truncated
            self.endings.update({name: info[name][self.ended].sum() for name in ENDINGS})
            self.endings.update(timeout=(truncated & ~terminated).sum(), trips=self.ended.sum())
        inputs, *columns = zip(*steps, strict=True)
        wanted, chosen, noise, values, rewards, terminated, counts = map(np.stack, columns)
        following, advantage = self.network(self.network.inputs(self.observations))[1].numpy(), 0.0
        advantages = np.zeros_like(values)
        for step in reversed(range(ROLLOUT)):
            surprise = rewards[step] + DISCOUNT * following * ~terminated[step] - values[step]
            advantages[step] = advantage = (surprise + DISCOUNT * TRACE * advantage) * counts[step]
            following = values[step]
        scaled = (advantages - advantages[counts].mean()) / advantages[counts].std()
        columns = wanted, chosen, -0.5 * (noise**2).sum(-1), scaled, advantages + values
        return (
            np.flatnonzero(counts),
            torch.cat(inputs),
            *(torch.from_numpy(c).flatten(0, 1) for c in columns),
        )

    def learn(self, settings, rows, *columns):
        for optimizer in self.optimizers:
            optimizer.param_groups[0]["lr"] = settings["learning_rate"]
        for _ in range(EPOCHS):
            for batch in np.array_split(self.random.permutation(rows), -(-len(rows) // MINIBATCH)):
                # One size for all, since torch keeps a compiled routine for each size that it meets.
                batch = torch.from_numpy(np.resize(batch, min(MINIBATCH, len(columns[0]))))
                inputs, wanted, chosen, log_chance, advantage, target = (
                    c.index_select(0, batch) for c in columns
                )
                means, values = self.network(inputs)
                ratio = (-0.5 * ((chosen - means) / settings["noise"]).square().sum(1) - log_chance).exp()
                gain = torch.minimum(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage).mean()
                imitation = 2 * nn.functional.smooth_l1_loss(means, wanted, beta=0.5)
                loss = settings["imitation"] * imitation - settings["ppo"] * gain
                loss = loss + (values - target).square().mean()
                self.network.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
                for optimizer in self.optimizers:
                    optimizer.step()
        return imitation.item()

    def train(self, steps, reports=40):
        rounds, start = max(steps // (ROLLOUT * self.envs.num_envs), 1), time.process_time()
        for number in range(1, rounds + 1):
            settings = schedule((number - 1) / rounds)
            imitation = self.learn(settings, *self.collect(settings))
            if number * reports // rounds > (number - 1) * reports // rounds:
                trips = max(self.endings.pop("trips"), 1)
                shares = ", ".join(f"{name} {count / trips:.1%}" for name, count in self.endings.items())
                minutes = (time.process_time() - start) / 60
                print(
                    f"{number / rounds:4.0%} {minutes:4.1f} min: {shares}; imitation {imitation:.3f}",
                    flush=True,
                )
                self.endings.clear()


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--steps", type=int, default=5_000_000, help="of 0.2 s (default: %(default)s)")
    parser.add_argument("--maps", type=int, default=120, help="to train on (default: %(default)s)")
    parser.add_argument("--worlds", type=int, default=512, help="in the batch (default: %(default)s)")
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
    trainer.train(arguments.steps)
    with origin.stamping():
        trainer.network.exported().save(path, training=training)
    print(f"Saved {path}, after {time.process_time() / 60:.1f} CPU-minutes in all")


if __name__ == "__main__":
    main()
