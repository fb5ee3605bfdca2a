"""Parts of a measurement that need no simulation, against exact answers."""

import jax
import numpy as np
import pytest
from numpyro.infer import Predictive

from woven_jax import load_scene
from woven_jax.cloth.scene import Air, Fabric, Series
from woven_jax.errors import InputError
from woven_jax.files.recordings.depth.recording import Frame
from woven_jax.geometry.camera import Camera
from woven_jax.measuring.checks.verdicts import verdicts
from woven_jax.measuring.settings import CalibratedSettings
from woven_jax.measuring.takes.depth_views import depth_view
from woven_jax.measuring.takes.hand_path import smoothed
from woven_jax.measuring.takes.unknowns import unknowns_of
from woven_jax.sensors.depth import render_depth
from woven_jax.sensors.residuals import DepthSensor, MarkerSensor

CAMERA = Camera(
    width=160, height=120, fx=200, fy=200, cx=79.5, cy=59.5, position=[0.2, 0, 1], look_at=[0, 0, 0]
)
RANDOM = np.random.default_rng(0)


def square(side=0.3):
    down, across = np.meshgrid(*[np.linspace(-side / 2, side / 2, 9)] * 2, indexing="ij")
    return np.stack([across, -down, 0 * down]).astype(np.float32)


def scene(air=None, **fabric):
    changes = {"fabric": Fabric(**fabric), "air": air or Air(), "wind": None}
    return load_scene("wind").model_copy(update=changes)


def unknowns(*scenes):
    return unknowns_of(scenes, CalibratedSettings.load().priors)


def depth_residuals(mesh, depth, clear=np.inf):
    view, _ = depth_view(Frame(0, depth, np.full_like(depth, clear)), CAMERA, 0.3, 0)
    sensor = DepthSensor(CAMERA.projection, np.array([159, 119]), CAMERA.fx, 1.0)
    distances = np.linalg.norm(sensor.residuals(mesh, view), axis=0)
    return np.split(distances, [view.points.shape[1]])


def test_depth_residuals_are_distances_to_the_cloth_and_into_empty_space():
    depth = np.array(render_depth(square(), CAMERA.projection, CAMERA.shape))
    assert max(part.max() for part in depth_residuals(square(), depth)) < 0.004
    points, _ = depth_residuals(square() + np.float32([0, 0, 0.02])[:, None, None], depth)
    assert np.median(points) == pytest.approx(0.02, abs=5e-4)
    _, outside = depth_residuals(square(0.36), depth)
    assert 0.03 < outside.max() < 0.05
    # Behind something nearer, the extra cloth would not have been seen.
    assert depth_residuals(square(0.36), depth, clear=0.5)[1].max() == 0


def test_the_outline_is_put_back_where_segmentation_trimmed_it():
    depth = np.array(render_depth(square(), CAMERA.projection, CAMERA.shape))
    inner = np.array(render_depth(square(0.28), CAMERA.projection, CAMERA.shape))
    trimmed = np.where((depth > 0) & (inner == 0), np.nan, depth)
    view, _ = depth_view(Frame(0, trimmed, np.full_like(depth, np.inf)), CAMERA, 0.3, 2)
    assert np.median(np.abs(view.points[:2, -32:]).max(0)) == pytest.approx(0.15, abs=0.002)
    assert np.abs(view.points[2]).max() < 0.001


def test_a_sliding_node_is_not_off_the_cloth():
    sensor = MarkerSensor(np.array([[0.5], [0.5]]))
    off, within = np.asarray(sensor.residuals(square(), np.array([[0.04], [0], [0.003]]))).T
    np.testing.assert_allclose([off, within], [[0, 0, -0.003], [-0.04, 0, 0]], atol=1e-6)


def test_a_hands_jitter_goes_and_its_path_stays():
    time = np.arange(90) / 30
    path = 0.2 * np.stack([np.sin(2 * time), np.cos(3 * time), time / 3], 1)
    noisy = Series(time=time.tolist(), value=(path + RANDOM.normal(0, 0.005, path.shape)).tolist())
    assert np.std(smoothed(noisy).at(time) - path) < 0.003
    assert np.std(smoothed(Series(time=time.tolist(), value=path.tolist())).at(time) - path) < 5e-4


def test_the_default_prior_is_that_of_the_measured_fabrics():
    prior = unknowns(scene(bend_across="unknown")).prior
    draws = Predictive(lambda: prior.sample(dict), num_samples=8000)(jax.random.key(0))
    across, down, density = (
        draws[f"log_{name}"] for name in ("bend_across", "bend_down", "density")
    )
    bend = (across + down) / 2
    assert np.exp([density.mean(), bend.mean()]) == pytest.approx([0.167, 1e-5], rel=0.06)
    assert [density.std(), bend.std()] == pytest.approx([0.81, 1.28], rel=0.04)
    assert np.corrcoef(density, bend)[0, 1] == pytest.approx(0.74, abs=0.02)
    assert (across - down).std() == pytest.approx(np.hypot(np.log(1.5), 0.73), rel=0.04)


def test_takes_of_one_fabric_share_what_each_knows_and_must_agree():
    both = unknowns(scene(bend=[1e-6, 1e-4]), scene(bend=[1e-5, 1e-3], density=0.2))
    assert (both.ranges["bend"], both.names) == ((1e-5, 1e-4), ["stretch", "shear", "bend"])
    with pytest.raises(InputError, match="disagrees with an earlier one about density"):
        unknowns(scene(density=0.1), scene(density=0.2))


def verdict(posterior, prior, air=None):
    logs = ({name: np.exp(one) for name, one in draws.items()} for draws in (posterior, prior))
    return verdicts(*logs, dict.fromkeys(prior, np.exp([-6, 6])), (scene(air),))


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (-1, 1, "determined"),
        (5.5, 5.7, "determined"),
        (-6, -2, "upper bound only"),
        (5.9, 6, "lower bound only"),
        (-6, 6, "not determined"),
    ],
)
def test_a_verdict_says_which_ends_the_data_set(low, high, expected):
    posterior, prior = (
        {"bend": RANDOM.uniform(low, high, 640)},
        {"bend": RANDOM.uniform(-6, 6, 4000)},
    )
    assert verdict(posterior, prior) == {"bend": expected}


def test_narrowing_through_the_priors_correlation_is_not_determining():
    def draws(spread):
        density = RANDOM.normal(0, spread, 4000)
        return {"density": density, "bend": density + RANDOM.normal(0, 0.4, 4000)}

    assert verdict(draws(0.05), draws(1)) == {"density": "determined", "bend": "not determined"}
    in_a_vacuum = verdict(draws(0.3), draws(1), Air(density=0))
    assert set(in_a_vacuum.values()) == {"not determined: needs air or a known load"}
