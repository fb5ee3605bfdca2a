"""Rigid scenes drawn with Matplotlib alone, so that no display or GL is needed."""

from typing import Any

import numpy as np
from jaxtyping import Float
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgb
from scipy.spatial import ConvexHull

from woven_jax.rigid.building.model import object_outlines
from woven_jax.rigid.scene import Scene

TARGET, ZONE, CONTACT, MISS, PUSH = "#d6332f", "#f2cf3a", "#1f5fbf", "#59616d", "#0b7a45"
_ARROW_POINTS = 40
_LIGHT = np.array([0.3, 0.85, -0.43])


def draw_view(axes: Axes, scene: Scene) -> None:
    """The first frame, through the scene's camera."""
    project, ticks = scene.camera.pinhole().project, np.linspace(-4, 4, 81)
    grid = [np.column_stack([ticks, 0 * ticks, line + 0 * ticks]) for line in range(-4, 5)]
    lines = project(np.array(grid + [line[:, ::-1] for line in grid]))[..., :2]
    axes.add_collection(LineCollection(list(lines), colors="#e1e4e9", linewidths=0.6, zorder=0))
    for objects, opacity in _layers(scene):
        faces, colours = _shaded_faces(scene, objects)
        seen = project(faces)
        order = [f for f in np.argsort(-seen[..., 2].mean(axis=1)) if np.isfinite(seen[f]).all()]
        style: dict[str, Any] = {"linewidths": 0.3 if opacity == 1 else 0, "alpha": opacity}
        axes.add_collection(PolyCollection(list(seen[order, :, :2]), color=colours[order], **style))
    axes.set(xlim=(-0.5, 0.5), ylim=(0.5, -0.5), xticks=[], yticks=[], aspect="equal")


def draw_paths(
    axes: Axes, scene: Scene, paths: Float[np.ndarray, "rollout frame 3"], touched: np.ndarray
) -> None:
    """The target's imagined paths over `draw_view`: blue if they end in contact, else grey."""
    for path, contact in zip(scene.camera.pinhole().project(paths), touched, strict=True):
        axes.plot(*path[:, :2].T, color=CONTACT if contact else MISS, linewidth=0.9, alpha=0.7)


def draw_map(axes: Axes, scene: Scene, points: Float[np.ndarray, "contact 3"]) -> None:
    """The zone from above, with the moving objects' first places and the points of contact."""
    zone, target = scene.index(scene.zone), scene.index(scene.target)
    others = [index for body in scene.moving_bodies() for index in body if index != target]
    for index in [zone, *others, target]:
        plans = [points[:, ::2] for points in object_outlines(scene.objects[index])]
        shapes = [plan[ConvexHull(plan).vertices] for plan in plans]
        axes.add_collection(PolyCollection(shapes, color=_colour(scene, index), linewidths=0.3))
    axes.scatter(points[:, 0], points[:, 2], s=28, color=CONTACT, alpha=0.6, linewidths=0, zorder=3)
    axes.margins(0.12)
    axes.autoscale()
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(xlabel="x (m)", ylabel="z (m)")


def draw_pushes(view: Axes, plan: Axes, scene: Scene) -> None:
    """An arrow from each pushed object's first place, over `draw_view` and over `draw_map`."""
    for push in scene.pushes:
        if not (size := np.linalg.norm(push.impulse)):
            continue
        centre = np.concatenate(object_outlines(scene.objects[scene.index(push.object)])).mean(0)
        step = 0.01 * np.array(push.impulse) / size
        start, end = scene.camera.pinhole().project(np.array([centre, centre + step]))[:, :2]
        _arrow(view, start, (end - start) * (1, -1))  # an image's rows run down
        _arrow(plan, centre[::2], step[::2])


def _arrow(axes: Axes, start: np.ndarray, direction: np.ndarray) -> None:
    """All are one length on the page. Seen end on, only the dot shows."""
    axes.plot(*start, "o", color=PUSH, markersize=5, zorder=5)
    if (length := np.linalg.norm(direction)) > 1e-6:
        tip, style = _ARROW_POINTS * direction / length, {"arrowstyle": "<|-", "color": PUSH}
        axes.annotate(
            "", tuple(start), tip, textcoords="offset points", arrowprops=style | {"lw": 2}
        )


def _layers(scene: Scene) -> list[tuple[list[int], float]]:
    """The zone lies under everything; scenery is faint so that it hides nothing."""
    zone = scene.index(scene.zone)
    moving = [index for body in scene.moving_bodies() for index in body if index != zone]
    fixed = [index for index in range(len(scene.objects)) if index not in (zone, *moving)]
    return [layer for layer in (([zone], 1.0), (fixed, 0.35), (moving, 1.0)) if layer[0]]


def _colour(scene: Scene, index: int) -> str:
    name = scene.objects[index].name
    return {scene.target: TARGET, scene.zone: ZONE}.get(name, "#b4bcc8")


def _shaded_faces(scene: Scene, objects: list[int]) -> tuple[np.ndarray, np.ndarray]:
    faces, colours = [], []
    for index in objects:
        for points in object_outlines(scene.objects[index]):
            hull = ConvexHull(points)
            facing = hull.equations @ (*scene.camera.position, 1) > 0
            light = 0.75 + 0.25 * hull.equations[facing, :3] @ _LIGHT
            faces.append(points[hull.simplices[facing]])
            colours.append(np.outer(light, to_rgb(_colour(scene, index))))
    return np.concatenate(faces), np.concatenate(colours).clip(0, 1)
