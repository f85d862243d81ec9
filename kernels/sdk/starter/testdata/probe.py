import random
from pathlib import Path

import covey


def probe(x: float, rng: random.Random, n: int = 7, b: bool = True, s: str = "none") -> dict[str, object]:
    print("chatter")
    if n < 0:
        raise ValueError(s)
    Path("s.txt").write_bytes(s.encode())
    return {"x": x, "n": n, "b": b, "s": s, "list": [x, 1.0], "file": Path("s.txt"), "draw": rng.random()}


covey.run(probe)
