"""The error for input that cannot be used."""


class InputError(ValueError):
    """Bad input. The message says where, what is wrong and what to do next."""
