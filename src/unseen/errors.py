"""The error for input that cannot be used, and the commonest check that raises it."""

from numbers import Integral


class InputError(ValueError):
    """Bad input. The message says where, what is wrong and what to do next."""


def whole_number(name: str, value: object, least: int = 0, most: int | None = None) -> int:
    """The value as a Python int, which cannot overflow, if it is whole and in range."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if number >= least and (most is None or number <= most):
            return number
    allowed = f"of at least {least}" if most is None else f"from {least} to {most}"
    raise InputError(f"{name} must be a whole number {allowed}, not {value!r}.")
