"""How this package's own entry points are compiled."""

import threading
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import jax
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


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def compiled(function: Callable[..., Any], *static: str, light: bool = False) -> Callable[..., Any]:
    """`jax.jit` with the fastest options and a cache that outlives the process.

    Call the result only from outside any JAX transformation; any thread may. `light` work takes
    less time to run than to optimise, so it is compiled in haste.
    """

    @wraps(function)
    def traced(*args: Any, **kwargs: Any) -> Any:
        with TRACING:
            return function(*args, **kwargs)

    @cache
    def jitted() -> Any:
        _keep_compiled_code()
        options = (_IN_HASTE if light else _CPU_OPTIONS) if on_cpu() else None
        return jax.jit(traced, static_argnames=static, compiler_options=options)

    return lambda *args, **kwargs: jitted()(*args, **kwargs)


def light(function: Callable[..., Any]) -> Callable[..., Any]:
    return compiled(function, light=True)


def _keep_compiled_code() -> None:
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", str(cache_root() / "compiled"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)
        # The cache notes at the first compilation whether it has a folder.
        compilation_cache.reset_cache()
