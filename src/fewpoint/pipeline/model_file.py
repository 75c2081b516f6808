"""The model file: the network's tensors as safetensors, with everything else as JSON in its metadata."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import nn

from fewpoint.core.errors import FewpointError
from fewpoint.io import atomic
from fewpoint.pipeline.estimate import Estimate
from fewpoint.pipeline.families import family_of
from fewpoint.pipeline.plan import Channel, Plan

FORMAT = 2
"""Raise this when a feature, a layer or a field of the plan changes its meaning, and migrate in `read`."""


def encode(plan: Plan, network: nn.Module, clicks: dict[int, int], estimate: Estimate | None) -> bytes:
    facts = {
        "format": FORMAT,
        "plan": asdict(plan),
        "clicks": clicks,
        "estimate": estimate and asdict(estimate),
    }
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in network.state_dict().items()}
    return safetensors.torch.save(tensors, {"fewpoint": json.dumps(facts)})


def write(
    path: str | os.PathLike, plan: Plan, network: nn.Module, clicks: dict[int, int], estimate: Estimate | None
) -> None:
    with atomic(path) as temporary:
        temporary.write_bytes(encode(plan, network, clicks, estimate))


def read(path: str | os.PathLike) -> tuple[Plan, nn.Module, dict[int, int], Estimate | None]:
    if not Path(path).is_file():
        raise FewpointError(
            f"There is no model file {path}. Check the path, or make one with fewpoint train."
        )
    try:
        with safetensors.safe_open(path, "pt") as file:
            facts = json.loads((file.metadata() or {})["fewpoint"])
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        if facts["format"] > FORMAT:
            raise FewpointError(
                f"{path} has model format {facts['format']}, but this fewpoint reads up to {FORMAT}. "
                "Upgrade fewpoint."
            )
        plan = _plan(facts["plan"])
        with torch.random.fork_rng([]):
            network = family_of(plan.backbone).build(plan)
        network.load_state_dict(tensors)
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise ValueError("its weights are not finite")
        estimate = facts["estimate"] and Estimate(**facts["estimate"])
        return plan, network, _by_code(facts["clicks"]), estimate
    except OSError as error:
        raise FewpointError(f"Cannot read {path}: {error}. Check its permissions.") from error
    except (
        safetensors.SafetensorError,
        KeyError,
        TypeError,
        ValueError,
        RuntimeError,
        AttributeError,
    ) as error:
        raise FewpointError(
            f"{path} is not a fewpoint model, or is damaged. Give the file that fewpoint train wrote, "
            "before any scans."
        ) from error


def _plan(stored: dict[str, Any]) -> Plan:
    converted: dict[str, Any] = {
        "classes": _by_code(stored["classes"]),
        "channels": tuple(Channel(**channel) for channel in stored["channels"]),
        "object_classes": tuple(stored["object_classes"]),
    }
    return Plan(**stored | converted)


def _by_code(stored: dict[str, Any]) -> dict[int, Any]:
    return {int(code): value for code, value in stored.items()}
