"""Covey's line protocol: a JSON object of parameters in, and one of outputs out."""

import base64
import inspect
import json
import os
import random
import sys
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any


def run(kernel: Callable[..., Mapping[str, Any]]) -> None:
    """Answer each task by calling kernel with its parameters.

    An exception fails that task alone, and what the kernel prints goes to
    standard error. A parameter named rng is given a random.Random that is
    seeded from the others.
    """
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    declared = inspect.signature(kernel).parameters
    kinds = {name: getattr(p.annotation, "__name__", p.annotation) for name, p in declared.items()}
    defaults = {name: p.default for name, p in declared.items() if isinstance(p.default, (int, float, str))}
    encode = json.JSONEncoder(default=_plain, separators=(",", ":")).encode
    for line in sys.stdin.buffer:
        try:
            given = json.loads(line.decode())
            params = {name: _typed(name, value, kinds.get(name)) for name, value in given.items() if value is not None}
            if "rng" in declared:
                seed = sorted((name, _whole(value)) for name, value in {**defaults, **params}.items())
                params["rng"] = random.Random(json.dumps(seed))
            answer = encode(kernel(**params))
        except Exception as error:
            traceback.print_exc()
            answer = encode({"error": str(error) if type(error) is ValueError and str(error) else f"{type(error).__name__}: {error}"})
        answers.write(answer.encode() + b"\n")
        answers.flush()


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _typed(name: str, value: Any, kind: Any) -> Any:
    """Follow an annotation, since a project file may write a float as 3 or an int as 1e6."""
    if kind == "float":
        return float(value)
    if kind == "int":
        value = _whole(value)
        if not isinstance(value, int):
            raise ValueError(f"{name} must be a whole number")
    return value


def _plain(value: Any) -> Any:
    if isinstance(value, Path):
        # Read now, since the next task may write the same file.
        return {"name": value.name, "base64": base64.b64encode(value.read_bytes()).decode()}
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"an output cannot be a {type(value).__name__}")
