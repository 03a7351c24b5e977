"""Trained networks: saved with their config, and loaded without unpickling anything."""

import inspect
import io
import json
import pickle
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from highway_nav import checks, storage
from highway_nav.envs import normalization as vec_normalize
from highway_nav.envs.config import updated
from highway_nav.envs.pretrained.network import WEIGHTS, SetNetwork
from highway_nav.envs.registry import env_class_of
from highway_nav.envs.spaces.observations import SENSORS
from highway_nav.storage import MAX_UNPACKED_BYTES, POLICY_FACTS, FilePath

DEFAULT_ENV = "nav-random-road-v0"
PRETRAINED = "pretrained"
"""In place of a path, the driver that ships with the package."""
VERSION = 1
INTERFACE_KEYS = ("observation", "action", "policy_frequency", "simulation_frequency", "navigation")
"""What a policy must find as it was in training."""

# A file may name no other: Gymnasium imports the module that an id names.
_STOCK_TASKS = ("highway", "highway-fast", "merge", "roundabout", "intersection", "exit")
ENV_IDS = (DEFAULT_ENV, *(f"nav-{task}-v0" for task in ("city", "parking", "scenario", *_STOCK_TASKS)))
_UNKNOWN = "unknown"  # in place of statistics that the model had already lost when it was saved
_ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "ReLU": lambda values: np.maximum(values, 0),
    "Tanh": np.tanh,
}
# The layers that choose the action, then the weights that play no part in it.
_ACTING = re.compile(r"(mlp_extractor\.policy_net\.\d+|action_net|q_net\.q_net\.\d+)\.(weight|bias)")
_IDLE = re.compile(r"log_std|(mlp_extractor\.value_net|value_net|q_net_target)\..*")


@dataclass(frozen=True, eq=False)
class Perceptron:
    """Stable-Baselines3's `MlpPolicy`, for observations of this shape."""

    shape: tuple[int, ...]
    layers: list[tuple[np.ndarray, np.ndarray]]  # weights (inputs, outputs) and biases
    activation: str = "Tanh"
    discrete: bool = False
    normalization: tuple[np.ndarray, np.ndarray, float] | None = None  # mean, deviation and limit

    def __call__(self, values: np.ndarray) -> Any:
        if self.normalization is not None:
            mean, deviation, limit = self.normalization
            values = ((values - mean) / deviation).clip(-limit, limit)
        values = values.reshape(*values.shape[: -len(self.shape)], -1)
        for weights, biases in self.layers[:-1]:
            values = _ACTIVATIONS[self.activation](values @ weights + biases)
        values = values @ self.layers[-1][0] + self.layers[-1][1]
        return values.argmax(axis=-1) if self.discrete else values.clip(-1, 1)


@dataclass(frozen=True, eq=False)
class Policy:
    """A network's most likely action, for one observation or a batch."""

    env_id: str
    config: dict[str, Any]  # of the environment that it was trained in
    shape: tuple[int, ...]  # of one observation
    network: Callable[[np.ndarray], Any]
    unsaved: tuple[str, ...] = ()  # keys of the config, or "env_id", whose values could not be saved

    def environment(self, env_id: Any = None, config: Mapping[str, Any] | None = None) -> tuple[Any, dict]:
        """The id and config to run it in: its own, with these changes, which must fill in `unsaved`."""
        merged = updated(self.config, {} if config is None else config)
        given = {*merged, "env_id"} if env_id else set(merged)
        if lacking := [key for key in self.unsaved if key not in given]:
            raise ValueError(f"the policy was saved without its {', '.join(lacking)}: give that again")
        if env_id in ENV_IDS and env_id != self.env_id and "env_id" not in self.unsaved:
            offered = env_class_of(env_id).default_config()
            merged |= {key: value for key, value in self.interface(env_id, config).items() if key in offered}
        return env_id or self.env_id, merged

    def interface(self, env_id: str, config: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Its values of `INTERFACE_KEYS`, with these changes, for a config of that environment."""
        own = env_class_of(self.env_id)
        merged = own.updated_config(own.updated_config(own.default_config(), self.config), config or {})
        # A config is merged over the environment's defaults, which must add no option to the observation.
        observation, usual = merged["observation"], env_class_of(env_id).default_config()["observation"]
        if (
            isinstance(observation, dict)
            and observation.get("type") == usual["type"]
            and usual["type"] in SENSORS
        ):
            options = inspect.signature(SENSORS[usual["type"]]).parameters
            added = {key: options[key].default for key in usual.keys() & options.keys()}
            merged["observation"] = added | observation
        if lacking := [key for key in self.unsaved if key in INTERFACE_KEYS and key not in (config or {})]:
            raise ValueError(f"the policy was saved without its {', '.join(lacking)}: give that again")
        return {key: merged[key] for key in INTERFACE_KEYS if key in merged}

    def __call__(self, observation: ArrayLike) -> Any:
        values = np.asarray(observation, np.float32)
        if self.shape not in (values.shape, values.shape[1:]):
            raise ValueError(
                f"the policy takes observations of shape {self.shape}, not {values.shape}: "
                "use the config that it was trained with"
            )
        return self.network(values)


def save_policy(model: Any, path: FilePath, config: Mapping[str, Any], env_id: str = DEFAULT_ENV) -> None:
    """`model.save` to exactly `path`, plus the config and any `VecNormalize` statistics of observations.

    Training is dear, so the model is saved whatever the config holds. What JSON cannot hold, such as a
    `RoadMap`, is left out with a warning, and must be given again to `evaluate`.
    """
    entries, unsaved = plain_entries(config or {})
    env_id = str(env_id).removeprefix("highway_nav:")
    if env_id not in ENV_IDS:
        env_id, unsaved = DEFAULT_ENV, ["env_id", *unsaved]
    facts = {"format": "highway-nav/policy", "version": VERSION, "env_id": env_id, "config": entries}
    lost = vec_normalize.is_missing(model)
    facts |= {"unsaved": unsaved, "normalization": _UNKNOWN if lost else vec_normalize.statistics(model)}
    content = io.BytesIO()
    model.save(content)
    with zipfile.ZipFile(content, "a") as archive:
        archive.writestr(POLICY_FACTS, json.dumps(facts | storage.stamp()))
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with storage.replacing(path) as draft:
        draft.write_bytes(content.getvalue())
    if unsaved:
        warnings.warn(f"saved {path} without its {', '.join(unsaved)}, which it cannot hold", stacklevel=2)
    if lost:
        warnings.warn(f"saved {path}, but {vec_normalize.MISSING}", stacklevel=2)


def plain_entries(config: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The entries that JSON can hold, and the keys of the others."""
    entries, others = {}, []
    for key, value in config.items():
        try:
            entries[str(key)] = json.loads(json.dumps(checks.plain(value)))
        except (TypeError, ValueError, RecursionError):
            others.append(str(key))
    return entries, others


def load_policy(path: FilePath) -> Policy:
    """Read "pretrained", a driver's .npz, or the `MlpPolicy` of PPO, A2C or DQN.

    A file from plain `model.save` gets the default config. A model that was trained on normalised
    observations is refused if its statistics are not in the file.
    """
    if path == PRETRAINED or Path(path).suffix == ".npz":
        network = SetNetwork.load(WEIGHTS if path == PRETRAINED else path)
        config = {"observation": network.sensor.config, "action": {"type": "ContinuousAction"}}
        return Policy("nav-city-v0", checks.plain(config), (network.sensor.size,), network)
    try:
        import torch
    except ImportError as error:
        raise ImportError('loading a policy needs torch: pip install "highway-nav[sb3]"') from error

    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                    raise ValueError(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB")
                facts = json.loads(archive.read(POLICY_FACTS)) if POLICY_FACTS in archive.namelist() else {}
                if facts.get("version", VERSION) > VERSION:
                    raise ValueError(f"policy format version {facts['version']} needs a newer highway-nav")
                model = json.loads(archive.read("data"))
                tensors = torch.load(io.BytesIO(archive.read("policy.pth")), "cpu", weights_only=True)
            return _policy(facts, model, {name: tensor.numpy() for name, tensor in tensors.items()})
        except pickle.UnpicklingError as error:
            raise ValueError(f"{path}: its weights hold pickled objects, which are never loaded") from error
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from error
        except (
            *(zipfile.BadZipFile, zlib.error, EOFError, OSError),
            *(LookupError, TypeError, AttributeError, RuntimeError),
        ) as error:
            raise ValueError(f"{path}: truncated, or not a Stable-Baselines3 model ({error})") from error


def _policy(facts: dict[str, Any], model: dict[str, Any], weights: dict[str, np.ndarray]) -> Policy:
    """Beside each pickle, `model` holds the object's attributes as text, which is all that we read."""
    options, kind = model["policy_kwargs"], _class_name(model["action_space"][":type:"])
    if (
        not all(_ACTING.fullmatch(name) or _IDLE.fullmatch(name) for name in weights)
        or _class_name(model["observation_space"][":type:"]) != "Box"
        or kind not in ("Box", "Discrete")
        or options.keys() & {"features_extractor_class", "squash_output"}
    ):
        raise ValueError(
            "only the MlpPolicy of PPO, A2C or DQN can be read safely. "
            "Load a model that you trust yourself, and pass it to highway_nav.evaluate"
        )
    acting = [name.removesuffix("bias") for name in weights if _ACTING.fullmatch(name) and "bias" in name]
    usual = "ReLU" if acting[0].startswith("q_net") else "Tanh"
    normalization = facts.get("normalization")
    if normalization == _UNKNOWN or (not facts and vec_normalize.shows_in_file(model)):
        raise ValueError(vec_normalize.MISSING)
    if normalization is not None:
        mean, deviation, limit = normalization
        normalization = np.array(mean, np.float32), np.array(deviation, np.float32), float(limit)
    network = Perceptron(
        shape=tuple(model["observation_space"]["_shape"]),
        layers=[(weights[f"{name}weight"].T.copy(), weights[f"{name}bias"]) for name in acting],
        activation=checks.one_of(
            "activation", _class_name(options.get("activation_fn", usual)), _ACTIVATIONS
        ),
        discrete=kind == "Discrete",
        normalization=normalization,
    )
    if not all(np.isfinite(values).all() for layer in network.layers for values in layer):
        raise ValueError("its weights hold NaN or infinity")
    env_id = checks.one_of("environment", facts.get("env_id", DEFAULT_ENV), ENV_IDS)
    unsaved = tuple(map(str, facts.get("unsaved", ())))
    return Policy(env_id, dict(facts.get("config", {})), network.shape, network, unsaved)


def _class_name(text: str) -> str:
    """The last word of "<class 'torch.nn.ReLU'>"."""
    return re.findall(r"\w+", text)[-1]
