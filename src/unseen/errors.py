"""The error for input that cannot be used, and how its messages name an option."""

from collections.abc import Sequence
from contextvars import ContextVar
from numbers import Integral, Real

on_command_line: ContextVar[bool] = ContextVar("on_command_line", default=False)
"""Whether the call came from the command line, so that a message names `--date-order` and not `date_order`."""

_FLAGS = {
    "format": "input-format",
    "groups": "group",
    "kinds": "kind",
    "missing_markers": "missing-marker",
    "n_jobs": "jobs",
    "output_format": "format",
    "random_state": "seed",
}


class InputError(ValueError):
    """Bad input. The message says where, what is wrong and what to do next.

    >>> import unseen
    >>> unseen.read_table("absent.csv")
    Traceback (most recent call last):
    unseen.errors.InputError: absent.csv: no such file.
    """


class EmptyTableError(InputError):
    """A file with no rows. To most jobs that is bad input, but to a check of a batch it is a finding."""


def option(name: str, value: object = ...) -> str:
    """A Python argument, and perhaps its value, as the caller would type it.

    A name alone is in backticks, since most are plain words, and "say which with groups" would read as prose.

    >>> option("date_order", "dmy"), option("groups")
    ("date_order='dmy'", '`groups`')

    On the command line the first is `--date-order dmy`. True gives a bare flag, False or None its `--no-` form,
    and a dict `--kind age=number`.
    """
    if not on_command_line.get():
        return f"`{name}`" if value is ... else f"{name}={value!r}"
    flag = _FLAGS.get(name, name.replace("_", "-"))
    if value is ... or value is True:
        return f"--{flag}"
    if value is None or value is False:
        return f"--no-{flag}"
    if isinstance(value, dict):
        return " ".join(f"--{flag} {key}={setting}" for key, setting in value.items())
    return f"--{flag} {value}"


def as_typed(value: object) -> str:
    """An option's value alone, as the caller would type it: quoted in Python, and bare on the command line."""
    return str(value) if on_command_line.get() else repr(value)


def whole_number(name: str, value: object, least: int = 0, most: int | None = None) -> int:
    """The value as a Python int, which cannot overflow, if it is whole and in range."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if number >= least and (most is None or number <= most):
            return number
    allowed = f"of at least {least}" if most is None else f"from {least} to {most}"
    raise InputError(f"{option(name)} must be a whole number {allowed}, not {value!r}.")


def check_share(name: str, value: object) -> None:
    """Refuses what is not a number strictly between 0 and 1."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"{option(name)} must be a number between 0 and 1, such as 0.05 or 0.95, not {value!r}.")


def check_choice(name: str, value: object, allowed: Sequence[str]) -> None:
    """Refuses what is not one of the allowed words."""
    if value not in allowed:
        choices = " or ".join(f'"{word}"' for word in allowed)
        raise InputError(f"{option(name)} must be {choices}, not {value!r}.")


def independent_option() -> str:
    """How the user says that each row stands alone."""
    return option("groups", None) if on_command_line.get() else option("independent", True)
