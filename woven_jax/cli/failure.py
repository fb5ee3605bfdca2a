"""End with a short message, in place of a traceback."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from woven_jax.errors import InputError, SimulationError

_FULL = (
    "There is no room left on the disk. Free some, or move out= or WOVEN_CACHE, and run the same "
    "command again. Finished runs and the finished parts of studies are kept."
)


def fail(message: str) -> NoReturn:
    print(f"woven: {message}", file=sys.stderr)
    sys.exit(2)


@contextmanager
def short_errors(command: str) -> Iterator[None]:
    """Fail on any error that the user can mend."""
    # `woven --help` imports this module, and need not wait for Hydra.
    from hydra.errors import HydraException
    from omegaconf.errors import OmegaConfBaseException

    try:
        yield
    except (InputError, SimulationError) as error:
        fail(str(error))
    except OSError as error:
        fail(_FULL if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else str(error))
    except (HydraException, OmegaConfBaseException) as error:
        fail(_override_message(error, command))
    except KeyboardInterrupt:
        fail("Interrupted.")


def _override_message(error: Exception, command: str) -> str:
    cause = (
        str(error).split("\nConfig search path")[0].split("\nTo append")[0].split("\nSee http")[0]
    )
    return (
        f"{cause.strip()}\n`woven {command} --help` lists the settings. "
        "Quote a value that has brackets, commas or = in it: \"name='a (2)'\"."
    )
