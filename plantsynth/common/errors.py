"""Failures that are reported in one line, without a traceback."""

import math
from collections.abc import Collection


class UserError(Exception):
    """Something that the user can put right; the message says how."""


class Interrupted(BaseException):
    """A signal stopped the job. Like KeyboardInterrupt, it passes libraries' `except Exception`."""

    def __init__(self, signal_number: int) -> None:
        super().__init__("interrupted; run the same command to go on")
        self.exit_code = 128 + signal_number


def check_choice(key: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise UserError(f"{key}={value} is not one of: {', '.join(map(str, choices))}")


def check_range(key: str, value: object, low: float, high: float = float("inf")) -> None:
    if not isinstance(value, int | float) or not math.isfinite(value) or not low <= value <= high:
        wanted = f"{low:g} or more" if high == float("inf") else f"from {low:g} to {high:g}"
        raise UserError(f"{key}={value} must be a number, {wanted}")


def check_count(key: str, value: object, low: int = 1, high: float = float("inf")) -> None:
    check_range(key, value, low, high)
    if not isinstance(value, int):
        raise UserError(f"{key}={value} must be a whole number")
