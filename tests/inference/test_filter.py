import os
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest

from woven_jax import runtime
from woven_jax.errors import SimulationError
from woven_jax.inference import chains
from woven_jax.inference.arviz_output import filter_tree, pooled_ess, pooled_summary
from woven_jax.inference.chains import Filter, best_lineage, filter_chains, numbered_chains
from woven_jax.inference.filter import run_filter
from woven_jax.inference.guided import guided
from woven_jax.inference.program import Program


def named(state):
    return {"height": state[0], "velocity": state[1]}


def run(falling, particles, count, noise=0.5, **options):
    program, seen, heights, _ = falling
    return filter_chains(
        Filter(program, named, particles),
        noise,
        seen,
        heights,
        numbered_chains(0, count),
        **options,
    )


def test_filter_matches_the_kalman_filter(falling):
    info = run(falling, 4000, 8)
    means, variances, log_evidence = falling[3]
    states, weights = np.stack(list(info.summary.values()), -1), np.exp(info.log_weights)[..., None]
    mean = (weights * states).sum(2)
    np.testing.assert_allclose(mean.mean(0), means, atol=0.03)
    np.testing.assert_allclose(
        (weights * (states - mean[:, :, None]) ** 2).sum(2).mean(0), variances, rtol=0.06
    )
    assert info.log_evidence.sum(1).mean() == pytest.approx(log_evidence, abs=0.06)
    np.testing.assert_allclose(info.log_evidence[:, ~falling[1]], 0, atol=1e-5)


def test_a_poor_proposal_leaves_the_posterior_and_evidence_exact(falling):
    program, seen, heights, (means, _, log_evidence) = falling
    astray = guided(program(0.5), lambda state: {"velocity": dist.Normal(state[1] + 1, 1)}, 0.3)
    final, info = jax.vmap(lambda key: run_filter(key, astray, seen, heights, 8000))(
        jax.random.split(jax.random.key(0), 8)
    )
    mean = (np.exp(final.log_weights)[..., None] * final.particles).sum(1).mean(0)
    np.testing.assert_allclose(mean, means[-1], atol=0.03)
    assert info.log_evidence.sum(1).mean() == pytest.approx(log_evidence, abs=0.08)


def test_traceable_filter_has_the_same_evidence(falling):
    program, seen, heights, exact = falling
    evidence = jax.vmap(
        lambda key: run_filter(key, program(0.5), seen, heights, 4000)[1].log_evidence.sum()
    )
    assert evidence(jax.random.split(jax.random.key(0), 8)).mean() == pytest.approx(
        exact[2], abs=0.06
    )


def test_resampling_happens_only_below_half_the_ess(falling):
    info = run(falling, 50, 8)
    resampled = (info.ancestors[:, 1:] != np.arange(50)).any(-1)
    np.testing.assert_array_equal(resampled, info.ess[:, :-1] < 25)
    assert 0 < resampled.mean() < 1


def test_a_chain_depends_on_neither_workers_nor_other_chains(falling):
    alone, among = run(falling, 50, 2, workers=1), run(falling, 50, 5, workers=3)
    np.testing.assert_array_equal(alone.summary["height"], among.summary["height"][:2])
    assert len(np.unique(among.summary["height"][:, 0, 0])) == 5


def test_accelerator_batches_give_the_same_chains(falling, monkeypatch):
    expected = run(falling, 50, 5)
    monkeypatch.setattr(runtime, "on_cpu", lambda: False)
    step, sizes = runtime.compiled(chains._step_batch), set()
    monkeypatch.setattr(chains, "_step", lambda *args: sizes.add(len(args[2].key)) or step(*args))
    batched = run(falling, 50, 5, memory_mb=0.05)
    assert sizes == {2}
    np.testing.assert_allclose(batched.summary["height"], expected.summary["height"], atol=1e-4)


def test_chains_are_shared_among_devices(falling):
    script = """
import jax, numpy as np
from conftest import falling_point
from woven_jax.inference import chains
step, used = chains._step, set()
chains._step = lambda *args: used.update(args[2].key.devices()) or step(*args)
spec = chains.Filter(falling_point, abs, 50)
five = chains.numbered_chains(0, 5)
info = chains.filter_chains(spec, 0.5, np.ones(3, bool), np.full(3, 9.0), five)
print(len(used), *info.log_evidence.sum(1))
"""
    environment = {**os.environ, "JAX_NUM_CPU_DEVICES": "3", "JAX_PLATFORMS": "cpu"}
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=Path(__file__).parent, env=environment
    )
    devices, *evidence = map(float, printed.split())
    here = filter_chains(
        Filter(falling[0], abs, 50), 0.5, np.ones(3, bool), np.full(3, 9.0), numbered_chains(0, 5)
    )
    assert devices == 3
    np.testing.assert_allclose(evidence, here.log_evidence.sum(1), rtol=1e-5)


def test_lineage_is_one_physical_trajectory(falling):
    path = best_lineage(run(falling, 50, 2))
    np.testing.assert_allclose(np.diff(path["height"]), 0.1 * path["velocity"][1:], atol=1e-5)


def test_collapsed_chains_count_as_one_draw_each_and_one_gives_no_range(falling):
    for count, has_range in ((1, False), (8, True)):
        info = run(falling, 50, count, noise=1e-3)
        assert pooled_ess(info) == pytest.approx(count, rel=1e-3)
        posterior = filter_tree(info, ["height"])["posterior"].to_dataset()
        assert ("5%" in pooled_summary(posterior, pooled_ess(info))) == has_range


def scored(_):
    def step(state, log_likelihood, observation):
        numpyro.factor("score", jnp.where(state > 0, log_likelihood[0], log_likelihood[1]))
        return state

    return Program(lambda: numpyro.sample("sign", numpyro.distributions.Normal()), step)


def run_scored(*steps):
    return filter_chains(
        Filter(scored, jnp.sign, 20, 0.0), 0.0, np.array(steps), None, numbered_chains(0, 1)
    )


def test_huge_likelihoods_do_not_swallow_earlier_weights():
    info = run_scored([0.3, 0.0], [-3e7, -3e7])
    np.testing.assert_allclose(info.log_weights[0, 1], info.log_weights[0, 0], atol=1e-6)


def test_nan_particles_are_counted_and_dropped_and_all_nan_is_an_error():
    info = run_scored([0.0, np.nan])
    negative = info.summary[0, 0] < 0
    assert info.failed[0, 0] == negative.sum() > 0
    assert np.all(np.isneginf(info.log_weights[0, 0]) == negative)
    with pytest.raises(SimulationError, match="diverged at step 1"):
        run_scored([0.0, 0.0], [np.nan, np.nan])
