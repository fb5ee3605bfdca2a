"""The commands of a study share its settings. Each refuses those that it would not use."""

from typing import TYPE_CHECKING

from omegaconf import DictConfig

from woven_jax.cli.unused import given, refuse_unused
from woven_jax.errors import InputError

if TYPE_CHECKING:
    from woven_jax.studies.cloth.settings import Study

_OBSERVER = ("inference", "matching", "cloth")
_ANALYSIS = ("study.resamples", "study.embedding_resamples", "study.mixtures")
_SLOW = ("study.predictive_participants", "matching.estimator", "matching.predictive_particles")
_LISTS = ("study.frames", "study.participants", "study.iterations")
_GRID = ("particles", "noise", "chains")
_NETWORK = ("widths", "epochs", "batch", "learning_rate")
_NOT_OF_ACCURACY = ("rivals", *_ANALYSIS, *_SLOW, "study.downloads", "study.calibration")
_RIGID_RIVALS = ("scene_features", "encoders", "features", "cameras", "readout")
_RIGID_ANALYSIS = ("placements", "placement_radius", "grid", "resamples")
_ONLY_LATER = "on prepare, only on the replicate that follows"


def check_cloth(command: str, config: DictConfig, study: "Study") -> None:
    when = f"on {command}"
    _check_profile(config)
    match command:
        case "download":
            refuse_unused([*_OBSERVER, "rivals", "study"], when, but=["study.downloads"])
        case "stimuli":
            used = ["study.frames", "study.participants", "study.profiles"]
            refuse_unused(["inference", "matching", "rivals", "study"], when, but=used)
        case "accuracy":
            refuse_unused(_NOT_OF_ACCURACY, when)
        case "calibrate":
            refuse_unused(_NOT_OF_ACCURACY, when, but=["study.calibration"])
            refuse_unused(_under("inference", _GRID), f"{when}, which takes study.calibration's")
            if study.design.calibration.sweep is not None:
                swept = ["profile", *_OBSERVER, *_LISTS, *_under("study.calibration", _GRID)]
                refuse_unused(swept, "on a finished sweep")
        case "prepare":
            unused = ["matching", "study", "rivals.validation_share"]
            trains = ["rivals.validation_share"] * ("dnn" in study.rivals.models)
            refuse_unused(unused, _ONLY_LATER, but=["study.frames", "study.profiles", *trains])
            _check_cloth_models(study, own=False)
        case _:
            unused = ["study.downloads", "study.calibration"]
            refuse_unused(unused, when, but=["study.calibration.accuracy"])
            _check_cloth_models(study, own=bool(config.observers))


def check_rigid(command: str, config: DictConfig) -> None:
    when, study = f"on {command}", config.study
    _check_profile(config)
    if command == "download":
        refuse_unused(["study"], when, but=["study.source"])
        return
    refuse_unused(["study.source"], when)
    if command == "calibrate":
        rivals = f"study.profiles.{config.profile}.rivals"
        unused = _under("study", ("generated", *_RIGID_RIVALS, *_RIGID_ANALYSIS))
        refuse_unused([rivals, *unused], when)
    if command == "prepare":
        fitting = _under(f"study.profiles.{config.profile}.rivals", ("shuffles", "dynamics"))
        refuse_unused([*fitting, *_under("study", ("readout", *_RIGID_ANALYSIS))], _ONLY_LATER)
    if study.placements is None:
        refuse_unused(["study.placement_radius"], "without study.placements")
    if study.generated:
        unused = _under("study", ("search", "ledge_trials", "resamples"))
        refuse_unused(unused, "on generated trials, which nobody has answered")
    else:
        unused = [f"study.profiles.{config.profile}.generated"]
        refuse_unused(unused, "without study.generated=true")


def _check_cloth_models(study: "Study", own: bool) -> None:
    rivals, design, models = study.rivals, study.design, set(study.rivals.models)
    if not models and not own:
        refuse_unused(["rivals"], "without rivals", but=["rivals.models"])
    if not models:
        refuse_unused(["rivals.instances", "rivals.validation_share"], "without rivals.models")
    if "dnn" not in models:
        unused = [*_under("rivals", _NETWORK), "study.calibration.accuracy"]
        refuse_unused(unused, "without dnn in rivals.models")
    if not models - {"dnn"}:
        refuse_unused(["rivals.readout_videos"], "without motion or deformation in rivals.models")
    if study.matching.estimator == "chains":
        refuse_unused(["study.predictive_participants"], "when the chains estimator decides all")
    elif not design.predictive_participants:
        refuse_unused(["matching.predictive_particles"], "with study.predictive_participants=0")
    check_at_most("rivals.readout_videos", rivals.readout_videos, rivals.videos, "videos")


def check_at_most(name: str, value: int, most: int, of: str) -> None:
    if name in given() and value > most:
        raise InputError(f"{name} is {value}, but there are only {most} {of}.")


def _check_profile(config: DictConfig) -> None:
    if "profile" in config:
        own = [f"study.profiles.{config.profile}"]
        refuse_unused(["study.profiles"], f"with profile={config.profile}", but=own)


def _under(section: str, names: tuple[str, ...]) -> list[str]:
    return [f"{section}.{name}" for name in names]
