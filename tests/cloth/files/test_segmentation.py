"""Finding the cloth in a noisy stereo camera's frames."""

import numpy as np
import pytest
from scipy import ndimage

from woven_jax import load_recording

ROWS, COLS = np.indices((240, 640))
ROOM = np.where(ROWS > 160, 1.0, 2.0)  # a table, and a wall behind it
HANGING = (abs(ROWS - 100) < 50) & (abs(COLS - 200) < 60)
ON_TABLE = (abs(ROWS - 200) < 20) & (abs(COLS - 450) < 60)


def filmed(depth, frames, seed):
    """Noise of 4 mm at 1 m, flying pixels, a shadow to the left of each edge, and holes."""
    random = np.random.default_rng(seed)
    near, far = ndimage.minimum_filter(depth, 3), ndimage.maximum_filter(depth, 3)
    shape = (frames, *depth.shape)
    seen = np.where(far - near > 0.1, random.uniform(near, far, shape), depth)
    seen += 0.004 * depth**2 * random.normal(size=shape)
    seen[:, np.roll(depth, -12, 1) < depth - 0.1] = 0
    seen[random.random(shape) < 0.03] = 0
    return seen.astype(np.float32)


def inside(mask, pixels=4):
    return ndimage.binary_erosion(mask, np.ones((3, 3)), pixels)


@pytest.mark.parametrize("empty_frames", [1, 10])
def test_noise_and_background_are_learned(tmp_path, empty_frames):
    np.save(tmp_path / "empty.npy", filmed(ROOM, empty_frames, 0))
    truth = np.where(HANGING, 0.9, np.where(ON_TABLE, 0.95, ROOM))
    raw = filmed(truth, 3, 1)
    raw[:, 20:24, 500:504] = 0.5  # a speck
    recording = load_recording(raw, background=tmp_path / "empty.npy")
    noise = recording._empty_scene.noise
    np.testing.assert_allclose(noise.at(np.array([1, 2])), [0.004, 0.016], rtol=0.1)

    (frame,) = recording.frames(1, wanted=[2])
    cloth, seen = HANGING | ON_TABLE, frame.depth > 0
    assert frame.number == 2
    assert not seen[~cloth].any()
    assert seen[inside(cloth)].mean() > 0.95
    assert abs(frame.depth - truth)[seen].max() < 0.02
    assert np.isnan(frame.depth[raw[2] == 0]).all()
    assert not (frame.depth[inside(cloth, 1)] == 0).any()
    assert (frame.depth[~cloth] == 0).mean() > 0.93
    assert np.median(frame.clear[170:, :100]) == pytest.approx(0.975, abs=0.005)
    np.testing.assert_array_equal(recording.sampled(3)[2], frame.depth[1::3, ::3])


def test_a_given_tolerance_replaces_the_learned_one(tmp_path):
    np.save(tmp_path / "empty.npy", filmed(ROOM, 3, 0))
    raw = filmed(np.where(HANGING, 0.9, np.where(ON_TABLE, 0.95, ROOM)), 1, 1)
    seen = load_recording(raw, background=tmp_path / "empty.npy", tolerance=0.1).sampled(1)[0] > 0
    assert seen[HANGING].any()
    assert not seen[ON_TABLE].any()


@pytest.mark.parametrize("with_background", [False, True])
def test_a_mask_that_spills_on_to_the_wall_gives_no_cloth_there(tmp_path, with_background):
    np.save(tmp_path / "empty.npy", filmed(ROOM, 3, 0))
    flat = (abs(ROWS - 200) < 35) & (abs(COLS - 450) < 60)
    np.save(tmp_path / "mask.npy", np.roll(HANGING, (-7, 7), (0, 1)) | flat)
    truth = np.where(HANGING, 0.9, ROOM)
    sensor = {"background": tmp_path / "empty.npy"} if with_background else {}
    depth = load_recording(filmed(truth, 1, 1), masks=tmp_path / "mask.npy", **sensor).sampled(1)[0]
    assert abs(depth - truth)[depth > 0].max() < 0.02
    assert not (depth[~HANGING & ~flat] > 0).any()
    assert (depth[inside(HANGING, 10)] > 0).mean() > 0.95
    assert (depth[inside(flat)] > 0).mean() > 0.95
