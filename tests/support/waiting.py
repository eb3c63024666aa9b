import time


def until(condition, seconds=40):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"never became true: {condition}"
        time.sleep(0.02)
    return value
