import covey


def add(a: float, b: float, c: float, d: float, e: float) -> dict[str, float]:
    return {"sum": a + b + c + d + e}


if __name__ == "__main__":
    covey.run(add)
