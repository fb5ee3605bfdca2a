"""Where work runs. An accelerator is only pretended, so these need none."""

import os
from types import SimpleNamespace

import jax
import numpy as np
import pytest

from woven_jax import runtime
from woven_jax.parallel import process_map


@pytest.fixture
def with_gpu(monkeypatch):
    """JAX's settings, on a machine whose default backend is a GPU."""
    config = SimpleNamespace(jax_default_device=None, jax_platforms=None)
    pretended = SimpleNamespace(
        config=config,
        default_backend=lambda: "gpu",
        local_devices=lambda backend: [SimpleNamespace(platform=backend or "gpu")],
    )
    monkeypatch.setattr(runtime, "jax", pretended)
    return config


def test_only_work_that_asks_for_an_accelerator_gets_it(with_gpu):
    assert runtime.on_cpu()
    assert [runtime.devices(asks)[0].platform for asks in (False, True)] == ["cpu", "gpu"]


@pytest.mark.parametrize("setting", [("jax_default_device", "gpu"), ("jax_platforms", "cuda")])
def test_jax_settings_put_all_work_on_the_accelerator(with_gpu, setting):
    setattr(with_gpu, *setting)
    assert not runtime.on_cpu()
    assert runtime.devices(accelerate=False)[0].platform == "gpu"


def test_products_keep_every_digit():
    traced = []

    def note(matrix):
        traced.append(str(jax.make_jaxpr(lambda a: a @ a)(matrix)))

    runtime.compiled(note)(np.eye(3))
    assert "HIGHEST" in traced[0]


def test_worker_processes_leave_the_accelerator_alone():
    assert list(process_map(os.getenv, ["JAX_PLATFORMS"] * 2, 2, None)) == ["cpu", "cpu"]
