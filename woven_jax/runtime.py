"""How this package's own entry points are compiled, and where they run.

One simulation is thousands of tiny kernels in a row, too small to fill an accelerator. So work
runs on the CPU, unless it is a large batch or JAX's default device has been set.
"""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache, wraps
from typing import Any

import jax
import numpy as np
from jax.experimental.compilation_cache import compilation_cache

from woven_jax.paths import cache_root

_CPU_OPTIONS = {
    # This pass drops barriers before kernels are fused, which would undo `vectors.stored`.
    "xla_disable_hlo_passes": "cse_barrier_expander",
    # Kernels are too small to share out; one whole job per core is faster.
    "xla_cpu_multi_thread_eigen": False,
    # Library kernels are slow to sum over three components, as gradients often do.
    "xla_cpu_experimental_ynn_fusion_type": "",
}
_IN_HASTE = {"xla_backend_optimization_level": 0, "xla_cpu_multi_thread_eigen": False}


# NumPyro's handler stack is global, so only one thread may trace at a time.
TRACING = threading.RLock()


def current_device() -> Any:
    """Where this thread's work runs."""
    chosen = jax.config.jax_default_device
    if chosen is None:
        allowed = jax.config.jax_platforms or "cpu"
        chosen = "cpu" if "cpu" in allowed else jax.default_backend()
    return jax.local_devices(backend=chosen)[0] if isinstance(chosen, str) else chosen


def on_cpu() -> bool:
    return current_device().platform == "cpu"


def devices(accelerate: bool) -> list[Any]:
    """All of one kind: accelerators, if there are any and the work is worth them."""
    return jax.local_devices(backend=None if accelerate else current_device().platform)


def on(device: Any) -> AbstractContextManager[Any]:
    """Within this, the thread's work runs on `device`."""
    # A default device is part of what JAX compiles for, so none is set where there is no choice.
    return nullcontext() if jax.default_backend() == "cpu" else jax.default_device(device)


def to_device(tree: Any) -> Any:
    """As arrays on the current device, so that no call has to copy them there."""
    with on(current_device()):
        return jax.device_put(jax.tree.map(np.asarray, tree))


def compiled(function: Callable[..., Any], *static: str, light: bool = False) -> Callable[..., Any]:
    """`jax.jit` with the fastest options and a cache that outlives the process.

    Call the result only from outside any JAX transformation; any thread may. `light` work takes
    less time to run than to optimise, so it is compiled in haste.
    """

    @wraps(function)
    def traced(*args: Any, **kwargs: Any) -> Any:
        # A GPU may otherwise round the factors of a product to three digits.
        with TRACING, jax.default_matmul_precision("highest"):
            return function(*args, **kwargs)

    @cache
    def jitted(for_cpu: bool) -> Any:
        _keep_compiled_code()
        options = (_IN_HASTE if light else _CPU_OPTIONS) if for_cpu else None
        return jax.jit(traced, static_argnames=static, compiler_options=options)

    def run(*args: Any, **kwargs: Any) -> Any:
        with on(current_device()):
            return jitted(on_cpu())(*args, **kwargs)

    return run


def light(function: Callable[..., Any]) -> Callable[..., Any]:
    return compiled(function, light=True)


def _keep_compiled_code() -> None:
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", str(cache_root() / "compiled"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)
        # The cache notes at the first compilation whether it has a folder.
        compilation_cache.reset_cache()
