import math

import covey


def throw(speed: float, angle: float, gravity: float = 9.81) -> dict[str, float]:
    """Compute one task.

    An output may also be a list, a NumPy array, or the pathlib.Path of a file
    written here. For random numbers, add the parameter `rng: random.Random`.
    """
    if angle < 0:
        raise ValueError("the ball is thrown into the ground")
    flight = 2 * speed * math.sin(math.radians(angle)) / gravity
    return {"distance": speed * math.cos(math.radians(angle)) * flight, "flight_time": flight}


if __name__ == "__main__":
    covey.run(throw)
