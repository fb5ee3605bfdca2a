"""The default physics against closed forms, over the range of sizes, speeds and masses."""

import runpy
from pathlib import Path

import pytest

from woven_jax.rigid.building.limits import MAX_LENGTH, MAX_MASS_RATIO, MAX_SPEED, MIN_THICKNESS

FORMS = runpy.run_path(str(Path(__file__).parents[3] / "experiments" / "rigid_closed_forms.py"))
DRAWS = 7  # four corners of the range, and three within it


@pytest.mark.parametrize("law", FORMS["LAWS"], ids=lambda law: law.__name__)
def test_mujoco_obeys(law):
    for draw in FORMS["draws"](DRAWS):
        assert FORMS["errors"]([law], draw, "mujoco")[law.__name__] < 1, draw


@pytest.mark.slow
def test_mjx_obeys_at_the_smallest_size_and_the_highest_speed_and_mass_ratio():
    """Each scene needs its own compilation, so the experiment tries the other sizes and laws."""
    laws = [FORMS[name] for name in ("collision", "bouncing", "rolling")]
    errors = FORMS["errors"](laws, FORMS["draws"](1)[0], "mjx")
    assert max(errors.values()) < 1, errors


@pytest.mark.parametrize("size", [MIN_THICKNESS, MAX_LENGTH / 2])
def test_mujoco_obeys_at_the_limits(size):
    draw = FORMS["draws"](1)[0]._replace(size=size, speed=MAX_SPEED - 0.1, ratio=MAX_MASS_RATIO - 1)
    for name in ("flight", "rest", "collision", "wall", "sliding"):
        assert FORMS["errors"]([FORMS[name]], draw, "mujoco")[name] < 1, name
