import json
import sys

import pytest

from woven_jax.observers.engine.settings import load_physics
from woven_jax.rigid.building.model import build_model
from woven_jax.rigid.engines.c_engine import CEngine
from woven_jax.rigid.scene import Scene
from woven_jax.rigid.stepping import dynamics
from woven_jax.rigid.stepping.misperception import perturbed
from woven_jax.rigid.stepping.support import leeway


@pytest.fixture(autouse=True)
def base_install(request, monkeypatch):
    """Only a test that asks for `transformers` finds the `encoders` extra, or downloads."""
    if "transformers" not in request.fixturenames:
        monkeypatch.setitem(sys.modules, "transformers", None)


@pytest.fixture
def transformers():
    pytest.importorskip("torch", reason="the `encoders` extra is not installed")
    return pytest.importorskip("transformers", reason="the `encoders` extra is not installed")


@pytest.fixture
def pixels(tmp_path, monkeypatch):
    """The name of an encoder that needs no PyTorch."""
    (tmp_path / "coarse.py").write_text(
        "def encode(images):\n"
        "    return images.reshape(len(images), 8, images.shape[1] // 8, 8, -1, 3).mean((2, 4))\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "coarse", raising=False)
    return "coarse:encode"


@pytest.fixture(scope="session")
def scene_of():
    """A scene of these objects, the first of them the target, with a zone out of the way."""

    def make(*objects, **fields):
        zone = {
            "name": "zone",
            "shape": "cube",
            "position": (50, 0, 50),
            "scale": (1, 0.01, 1),
            "kinematic": True,
        }
        named = [{"name": f"o{index}", **item} for index, item in enumerate(objects)]
        if all(item["name"] != "zone" for item in named):
            named.append(zone)
        data = {"name": "test", "objects": named, "target": named[0]["name"], "zone": "zone"}
        return Scene.model_validate({**data, **fields})

    return make


@pytest.fixture(scope="session")
def simulate():
    """The state after each frame, on the C engine."""

    def run(scene, frames, physics="ideal", deflection=None, perturbation=None, **changes):
        engine = CEngine(
            build_model(scene, load_physics({**dict(load_physics(physics)), **changes}))
        )
        state, states = dynamics.initial_state(engine), []
        if perturbation is not None:
            state = perturbed(engine, state, perturbation, leeway(engine.model, state.pose))
        for frame in range(frames):
            state, _ = dynamics.step(engine, state, frame, deflection)
            states.append(state)
        return engine.model, states

    return run


def xyz(x, y, z):
    return {"x": x, "y": y, "z": z}


def added(key, shape, position, scale, mass):
    return [
        {
            "$type": "add_object",
            "id": key,
            "name": shape,
            "position": xyz(*position),
            "rotation": xyz(0, 0, 0),
        },
        {"$type": "scale_object", "id": key, "scale_factor": xyz(*scale)},
        {"$type": "set_mass", "id": key, "mass": mass},
    ]


@pytest.fixture
def repository(tmp_path):
    """An invented repository in Physion's layout: a cube is shoved toward a zone, ever harder."""
    root = tmp_path / "physion"
    labels = ["stim_ID,correct,label"]
    for scenario in ("collide", "roll"):
        folder = root / "stimuli/generation/configs" / scenario / f"made_{scenario}"
        folder.mkdir(parents=True)
        lines, metadata = ['[{"$type": "add_scene", "name": "tdw_room"}] trial None'], []
        for number in range(6):
            start = [
                *added(1, "cube", (2, 0, 0), (1, 0.01, 3), 500),
                {"$type": "set_kinematic_state", "id": 1, "is_kinematic": True},
                *added(2, "cube", (-1, 0, 0), (0.5, 0.2, 0.5), 2),
            ]
            force = xyz(9 + 2.4 * number, 0, 0)
            push = {"$type": "apply_force_to_object", "id": 2, "force": force}
            end = [{"$type": "destroy_object", "id": key} for key in (1, 2)]
            lines += [f"{json.dumps(c)} trial {number}" for c in (start, *[[]] * 19, push, [], end)]
            name, contact = f"made_{scenario}_{number:04d}", number >= 3
            metadata.append({"stimulus_name": name, "does_target_contact_zone": contact})
            labels.append(f"{name},{0.6 + 0.1 * abs(number - 2.5):.2f},{contact}")
        (folder / "tdw_commands.json").write_text("\n".join(lines) + "\n")
        (folder / "metadata.json").write_text(json.dumps(metadata))
    (root / "stimuli/stimulus_names_and_labels.csv").write_text("\n".join(labels))
    return root
