"""Measuring a fabric, on a small cloth that swings down from one edge."""

import re

import arviz as az
import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
from PIL import Image

from woven_jax import fitting, infer, load_scene, simulate
from woven_jax.cloth.scene import Uncertainty
from woven_jax.errors import InputError
from woven_jax.sensors.depth import render_depth
from woven_jax.sensors.soft_depth import soft_depth

SCENE = """
name: <b>flap</b>
frames: 24
frame_rate: 25
cloth: {corner: [-0.15, 1, 0], across: [0.3, 0, 0], down: [0, 0, 0.3]}
fabric: {stretch: 100, shear: 10, bend: [1e-4, 1e-2], density: [0.05, 1]}
pins: [{at: [0, 0], to: [1, 0.125]}]
camera:
  {width: 160, height: 120, fx: 130, fy: 130, cx: 79.5, cy: 59.5,
   position: [0.7, 1.2, 0.5], look_at: [0, 0.9, 0.1]}
"""
TRUTH = {"bend": 1.5e-3, "density": 0.2}
FINE = {"grid": 25, "self_collision": False}


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    path = tmp_path_factory.mktemp("scene") / "flap.yaml"
    path.write_text(SCENE)
    return path


@pytest.fixture(scope="module")
def clip(scene):
    return simulate(scene, fabric=TRUTH, **FINE)


def assert_holds_the_truth(summary):
    for name, value in TRUTH.items():
        row = summary.set_index("parameter").loc[name]
        assert row["5%"] < value < row["95%"] < 4 * row["5%"]
        assert row["verdict"] == "determined"


def marker_table(clip, path, frames=slice(None)):
    rows = [
        (frame / 25, f"m{row}{col}", *mesh[row, col], col / 24, row / 24)
        for frame, mesh in enumerate(clip.vertices[frames])
        for row, col in ((12, 0), (24, 0), (24, 24))
    ]
    pd.DataFrame(rows, columns=["time", "marker", *"xyz", "across", "down"]).to_csv(path)
    return path


def test_from_raw_frames_of_a_sloppy_take_to_an_interval(woven, read_report, scene, tmp_path):
    """The camera is 2 cm from where the scene says, and starts two frames late."""
    moved = SCENE.replace("[0.7, 1.2, 0.5]", "[0.7, 1.22, 0.5]").replace("0.9, 0.1]", "0.92, 0.1]")
    (tmp_path / "real.yaml").write_text(moved)
    random = np.random.default_rng(0)
    cloth = simulate(tmp_path / "real.yaml", fabric=TRUTH, **FINE).sampled()[2:]
    room = np.full(cloth.shape[1:], 2.0)
    room[:, 80:86] = 0.4  # a post in front of the cloth
    raw = np.where(cloth > 0, np.minimum(cloth, room), room) + random.normal(0, 0.003, cloth.shape)
    raw[random.random(raw.shape) < 0.05] = 0
    (tmp_path / "frames").mkdir()
    for number in set(range(22)) - {5, 6, 17}:
        Image.fromarray(np.uint16(1000 * raw[number])).save(tmp_path / "frames" / f"{number}.png")
    Image.fromarray(np.uint16(1000 * room)).save(tmp_path / "room.png")

    status, printed = woven(
        "infer",
        f"recording={tmp_path}/frames",
        f"scene={scene}",
        f"sensor.background={tmp_path}/room.png",
        "inference.grid=9",
        f"out={tmp_path}/out",
    )
    assert (status, printed.count(" determined")) == (0, 2)
    stored = az.from_netcdf(tmp_path / "out" / "posterior.nc")
    assert dict(stored.posterior.sizes) == {"chain": 2, "draw": 240}
    assert stored.posterior["bend"].units == "N m"
    for name, value in TRUTH.items():
        low, high = stored.posterior[name].quantile([0.05, 0.95]).values
        assert low < value < high < 4 * low
    assert float(stored.prior["bend"].median()) == pytest.approx(1e-3, rel=0.1)
    assert float(stored.set_up["clock"].median()) == pytest.approx(2 / 25, abs=0.015)
    # A shift of the camera trades off against a turn, so it is their sum at the cloth that shows.
    found = stored.set_up.to_dataset().median()
    turn = np.radians([found[f"camera_angle_{axis}"] for axis in "xyz"])
    lifted = found["camera_position_y"] + np.cross(turn, [-0.7, -0.2, -0.35])[1]
    assert float(lifted) == pytest.approx(0.02, abs=0.006)
    report = (tmp_path / "out" / "report.html").read_text()
    assert "The scene explains the recording" in report
    assert "<b>" not in report
    assert "N m (90% interval" in read_report(tmp_path / "out").result


def test_another_scenes_recording_gets_a_cause_and_no_interval(woven, scene, tmp_path):
    (tmp_path / "other.yaml").write_text(SCENE.replace("to: [1, 0.125]", "to: [0.125, 1]"))
    np.save(tmp_path / "a.npy", simulate(tmp_path / "other.yaml", fabric=TRUTH, **FINE).sampled())
    settings = f"recording={tmp_path}/a.npy", f"scene={scene}", "inference.grid=9"
    status, printed = woven("infer", *settings, f"out={tmp_path}/out")
    assert (status, "5%" in printed.split("Scene:")[0]) == (3, False)
    faults = az.from_netcdf(tmp_path / "out" / "posterior.nc").posterior.attrs["faults"]
    assert "does not explain" in faults
    assert "No interval is given" in (tmp_path / "out" / "report.html").read_text()


def test_a_recording_that_starts_too_early_is_told_a_remedy_that_works(scene, clip):
    early = np.concatenate([clip.sampled()[:1].repeat(25, 0), clip.sampled()])
    (fault,) = infer(early, scene, grid=9).faults
    start = float(re.search(r"Add (\S+) to sensor.start", fault)[1])
    assert start == pytest.approx(-1, abs=0.3)
    assert_holds_the_truth(infer(early, scene, sensor={"start": start}, grid=9).summary())


@pytest.mark.slow
def test_two_takes_of_markers_give_one_posterior_in_double_precision(clip, tmp_path):
    takes = [marker_table(clip, tmp_path / f"{late}.csv", slice(late, None)) for late in (0, 3)]
    table = pd.read_csv(takes[0]).drop([10, 20])
    table.loc[30, "x"] += 5  # a reflection, mistaken for a marker
    table.to_csv(takes[0])
    (tmp_path / "scene.yaml").write_text(SCENE.split("camera:")[0])
    jax.config.update("jax_enable_x64", True)
    try:
        result = infer(takes, tmp_path / "scene.yaml", grid=9)
        assert_holds_the_truth(result.summary())
        result.save_report(tmp_path / "report.html")
    finally:
        jax.config.update("jax_enable_x64", False)
    clocks = [float(result.tree["set_up"][f"take_{n}_clock"].median()) for n in (1, 2)]
    assert clocks == pytest.approx([0, 3 / 25], abs=0.02)
    assert (tmp_path / "report.html").read_text().count("Markers over time") == 2


def test_a_prior_is_honoured_exactly_with_what_it_observes(scene, clip):
    def prior():
        density = numpyro.sample("density", dist.Uniform(0.05, 1))
        numpyro.sample("balance", dist.Normal(density, 0.002), obs=0.2)
        return {"density": density, "bend": numpyro.sample("bend", dist.Uniform(1.47e-3, 1.53e-3))}

    result = infer(clip.sampled(), scene, prior=prior, grid=9)
    bend, density = (result.tree["posterior"][name].values for name in ("bend", "density"))
    assert 1.47e-3 <= bend.min() < 1.48e-3 < 1.52e-3 < bend.max() <= 1.53e-3
    assert (density.mean(), density.std()) == pytest.approx((0.2, 0.002), abs=6e-4)
    assert list(result.summary()["verdict"][:2]) == ["not determined"] * 2


@pytest.mark.slow
def test_the_program_generates_what_it_scores(scene, clip):
    exact = load_scene(scene).model_copy(update={"uncertainty": Uncertainty.model_validate("none")})
    truth, (frames,) = fitting(clip.sampled(), exact, grid=9).generate(seed=1)
    fit = fitting(frames, exact, grid=9)
    losses = [
        fit.replay(truth | {"bend": factor * truth["bend"]})[1].loss.sum() for factor in (1, 0.3, 3)
    ]
    assert 2 * losses[0] < min(losses[1:])


@pytest.mark.slow
def test_gradients_find_the_truth_and_drive_nuts(scene, clip, manual, monkeypatch):
    short = fitting(clip.sampled()[:10], scene, grid=9)
    monkeypatch.setattr("woven_jax.fitting", lambda path: short)
    exec(*manual.blocks("calibrated.md", "python"), names := {})
    assert names["best"] == pytest.approx(TRUTH, rel=0.3)
    draws = names["sampler"].get_samples()
    assert len(np.unique(draws["log_bend"])) > 10
    ratio = np.exp(np.median(draws["log_bend"] - draws["log_density"]))
    assert ratio == pytest.approx(TRUTH["bend"] / TRUTH["density"], rel=0.3)


@pytest.mark.parametrize(
    ("prior", "cause"),
    [
        (lambda: {"weight": 1.0}, "some of the unknowns: bend, density"),
        (lambda: numpyro.sample("density", dist.Uniform(0.1, 0.2)), "must return a dict"),
        (lambda: {"density": numpyro.sample("density", dist.Normal(0.1, 1))}, "Truncate"),
    ],
)
def test_a_wrong_prior_is_refused_before_sampling(scene, clip, prior, cause):
    with pytest.raises(InputError, match=cause):
        infer(clip, scene, prior=prior, grid=9)


def test_soft_depth_is_near_the_z_buffer_and_has_its_own_gradient(clip):
    camera = clip.scene.camera.fitted(64)
    view, mesh = (camera.projection, camera.shape), np.moveaxis(clip.vertices[3, ::3, ::3], -1, 0)
    hard, (cover, depth) = render_depth(mesh, *view), soft_depth(mesh, *view)
    assert float(cover.sum()) == pytest.approx(np.count_nonzero(hard), rel=0.15)
    assert np.median(abs(depth - hard)[hard > 0]) < 0.02

    def summed(render, lift):
        cover, depth = render(mesh + np.array([0, 1, 0])[:, None, None] * lift, *view)
        return (cover * np.arange(camera.height)[:, None]).sum() + depth[hard > 0].sum()

    slope = float(summed(soft_depth, 1e-3) - summed(soft_depth, -1e-3)) / 2e-3
    assert jax.grad(summed, 1)(soft_depth, 0.0) == pytest.approx(slope, rel=0.02)


@pytest.mark.slow
def test_the_scene_is_chosen_when_none_is_given():
    depth = simulate("drape", frames=20, resolution=24, grid=9, self_collision=False).sampled()
    assert fitting(depth, grid=9).scene.name == "drape"


def test_a_preset_gives_the_ranges_that_the_scene_leaves_out(tmp_path):
    fabric = "fabric: {Preset: T-shirt, density: 0.2, friction: Unknown}\n#"
    (tmp_path / "scene.yaml").write_text(SCENE.replace("fabric:", fabric))
    fit = fitting(np.full((2, 12, 16), 0.8), tmp_path / "scene.yaml", grid=9)
    assert fit.unknowns == ["stretch", "shear", "bend", "friction"]
    assert (fit.ranges["bend"], fit.ranges["density"]) == ((6e-7, 3e-5), (0.2, 0.2))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[1e-4, 1e-2]", "[1e-2, 1e-4]", "0 < low < high"),
        ("[1e-4, 1e-2]", "stiff", "should be a number"),
        ("stretch: 100", "preset: denum", "Did you mean denim"),
        ("[1e-4, 1e-2], density: [0.05, 1]", "1e-4, density: 1", "Nothing .* is unknown"),
        ("[0.7, 1.2, 0.5]", "[0, 2, 0.1]", "straight up or down"),
    ],
)
def test_a_bad_fabric_or_camera_names_its_fault(tmp_path, old, new, cause):
    (tmp_path / "scene.yaml").write_text(SCENE.replace(old, new))
    with pytest.raises(InputError, match=cause):
        fitting(np.full((2, 12, 16), 0.8), load_scene(tmp_path / "scene.yaml"))
