"""Covey's line protocol: a JSON object of parameters in, and one of outputs out.

The program starts once for each block, so modules are imported only if needed.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Mapping


def run(kernel: Callable[..., Mapping[str, object]]) -> None:
    """Answer each task by calling kernel with its parameters.

    An exception fails that task alone, and what the kernel prints goes to
    standard error. A parameter named rng is given a random.Random that is
    seeded from the others.
    """
    # A subprocess could otherwise read a part of the next tasks, or write an answer.
    tasks = os.fdopen(os.dup(0), "rb")
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    answers = os.fdopen(os.dup(1), "w", 1 << 16, encoding="ascii")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    names, kinds, defaults = _signature(kernel)
    seeded = "rng" in names
    decode = json.JSONDecoder().raw_decode
    encode = json.JSONEncoder(default=_plain, separators=(",", ":"), check_circular=False).encode
    with tasks, answers:
        for line in tasks:
            try:
                params = decode(line.decode())[0]
                if b"null" in line:
                    params = {name: value for name, value in params.items() if value is not None}
                for name, kind in kinds:
                    if name in params and type(params[name]) is not kind:
                        params[name] = _typed(name, params[name], kind)
                if seeded:
                    params["rng"] = _rng({**defaults, **params})
                answer = encode(kernel(**params))
                if answer[0] != "{":
                    raise ValueError('the kernel must return a dict of its outputs, such as {"y": y}')
            except Exception as error:
                sys.excepthook(type(error), error, error.__traceback__)
                answer = encode({"error": str(error) if type(error) is ValueError and str(error) else f"{type(error).__name__}: {error}"})
            answers.write(answer + "\n")


def _signature(kernel: object) -> tuple[tuple[str, ...], list[tuple[str, type]], dict[str, object]]:
    """Return the parameters' names, the types of those annotated as numbers, and the plain defaults."""
    while hasattr(kernel, "__wrapped__"):
        kernel = kernel.__wrapped__
    code = getattr(kernel, "__code__", None)
    if code is None:
        return (), [], {}
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    hints = getattr(kernel, "__annotations__")
    kinds = [(name, kind) for name in names for kind in (float, int) if hints.get(name) in (kind, kind.__name__)]
    defaults = dict(zip(reversed(names[: code.co_argcount]), reversed(getattr(kernel, "__defaults__") or ())))
    defaults.update(getattr(kernel, "__kwdefaults__") or {})
    return names, kinds, {name: value for name, value in defaults.items() if isinstance(value, (int, float, str))}


def _whole(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _typed(name: str, value: object, kind: type) -> object:
    """Follow an annotation, since a project file may write a float as 3 or an int as 1e6."""
    if kind is float:
        return kind(value)
    if not isinstance(_whole(value), int):
        raise ValueError(f"{name} must be a whole number")
    return _whole(value)


def _rng(params: Mapping[str, object]) -> object:
    import random

    return random.Random(json.dumps(sorted((name, _whole(value)) for name, value in params.items())))


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        import base64

        # Read now, since the next task may write the same file.
        with open(value, "rb") as file:
            return {"name": os.path.basename(value), "base64": base64.b64encode(file.read()).decode()}
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"an output cannot be a {type(value).__name__}")
