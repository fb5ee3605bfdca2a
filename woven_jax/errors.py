"""Errors whose message is all that a user needs; the command line shows no traceback for them."""


class InputError(ValueError):
    """A value or file cannot be used. The message names the cause and the remedy."""


class SimulationError(RuntimeError):
    """A simulation or sampler ended without a usable answer."""
