"""How observers are named in the cloth study's tables and figures."""

HUMAN, WOVEN, PUBLISHED = "human", "woven", "published_"

_MEANINGS = {
    HUMAN: "The participants.",
    WOVEN: "The paper's model of a person. It infers each cloth by simulating it, and asks which "
    "test the target's cloth explains better.",
    "woven_overlap": "Woven, deciding by the overlap of its beliefs about the videos.",
    "woven_chains": "Woven, deciding by the paper's slow estimator. If that decided only some "
    "trials, compare it with woven same trials.",
    "woven_same_trials": "Woven, on just the trials that the slow estimator decided.",
    "no_marginalization": "Woven's estimates with no uncertainty: it picks the test that is "
    "nearer in the property asked about.",
    "cue_combination": "The same, but with both properties whatever the task, each weighted by "
    "its precision.",
    "dnn": "A neural network with no physics, trained on colour video, at the epoch whose "
    "accuracy on stiffness is nearest people's.",
    "dnn_best_corr": "That network at the epoch whose cell r is highest. It is chosen on the data "
    "that score it.",
    "motion": "A regression on statistics of the cloth's optical flow, with no physics.",
    "deformation": "A regression on statistics of its outline and shading, with no physics.",
}


def label(observer: str) -> str:
    return "people" if observer == HUMAN else observer.replace("_", " ")


def meaning(observer: str) -> str:
    if observer.startswith(PUBLISHED):
        return f"The paper's own results for {label(observer.removeprefix(PUBLISHED))}."
    return _MEANINGS.get(observer, "Your own model.")
