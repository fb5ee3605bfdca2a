import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from woven_jax.cloth.collisions.free_box import BoxState
from woven_jax.geometry.camera import strided_pixels
from woven_jax.sensors.depth import depth_frames
from woven_jax.sensors.depth_field import depth_field
from woven_jax.worlds.filming.cloth import colour_frames


@pytest.fixture
def camera(make_scene):
    return make_scene().camera


def patch(rows, cols, rotation=(0, 0, 0)):
    y, x = np.meshgrid(np.linspace(-0.9, 0.9, rows), np.linspace(-0.9, 0.9, cols), indexing="ij")
    return np.stack([x, y, 0 * x], -1) @ Rotation.from_rotvec(rotation).as_matrix().T


@pytest.mark.parametrize(
    ("rows", "cols", "size"), [(2, 2, 400), (3, 40, 131), (105, 105, 540), (200, 200, 24)]
)
def test_a_tilted_square_has_exact_depths_and_no_holes(camera, rows, cols, size):
    camera = camera.fitted(size)
    row, col = np.indices(camera.shape)
    rays = np.stack(
        [(col - camera.cx) / camera.fx, -(row - camera.cy) / camera.fy, -1.0 + 0 * row], -1
    )
    for rotation in [np.zeros(3), *np.random.default_rng(size).uniform(-0.8, 0.8, (4, 3))]:
        axes = Rotation.from_rotvec(rotation).as_matrix()
        exact = -3 * axes[2, 2] / (rays @ axes[:, 2])
        reach = np.abs((exact[..., None] * rays + [0, 0, 3]) @ axes[:, :2]).max(-1)
        (depth,) = depth_frames(patch(rows, cols, rotation)[None], camera)
        np.testing.assert_allclose(depth[reach < 0.899], exact[reach < 0.899], rtol=1e-4)
        assert not depth[reach > 0.901].any()


@pytest.mark.parametrize("order", [1, -1])
def test_the_nearer_layer_of_a_fold_hides_the_farther(camera, order):
    fold = np.concatenate([patch(5, 5), patch(5, 5)[::-1] + np.array([0, 0, 0.5])])[::order]
    (depth,) = depth_frames(fold[None], camera)
    np.testing.assert_allclose(depth[15:33, 15:33], 2.5, rtol=1e-5)


def test_cloth_behind_the_camera_or_not_finite_draws_nothing(camera):
    meshes = np.stack([patch(5, 5) + np.array([0, 0, 4]), patch(5, 5) * np.nan])
    assert not np.any(list(depth_frames(meshes, camera)))


def test_a_strided_camera_sees_the_strided_image(camera):
    mesh = patch(5, 5, (0.3, 0.5, 0.2))[None]
    (full,), (small,) = depth_frames(mesh, camera), depth_frames(mesh, camera.strided(5))
    np.testing.assert_allclose(small, full[strided_pixels(camera.shape, 5)], rtol=1e-5)


def test_depth_field_weights_the_newest_frame_most():
    depths = (np.eye(4) * [5, 1, 3, 2])[:, None]
    np.testing.assert_allclose(depth_field(depths)[0], [102, 153, 204, 255], rtol=1e-6)


def test_colour_view_orders_cloth_and_props_by_depth(make_scene):
    scene = make_scene(props=[{"shape": "sphere", "radius": 0.5, "position": [0, 0, 0]}])
    meshes = np.stack([patch(5, 5) - np.array([0, 0, 1]), patch(5, 5) + np.array([0, 0, 1])])
    behind, before = (
        image[..., 0] > image[..., 2].astype(int) + 20
        for image in colour_frames(scene, meshes, BoxState(*[None] * 4), 0, scene.camera)
    )
    assert behind.sum() == pytest.approx(np.pi * 50**2 * 0.25 / (9 - 0.25), rel=0.06)
    assert not before.any()
