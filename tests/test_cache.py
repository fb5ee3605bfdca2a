"""Other code or another library misses the cache."""

import pytest

from woven_jax.store import code
from woven_jax.store.cache import cached, source_digest


@pytest.mark.parametrize("library", ["mujoco", "jax", "numpy", "scikit-learn"])
def test_another_version_of_a_library_misses(monkeypatch, library):
    assert cached("versions", library, lambda: {"x": 1}) == cached("versions", library, None)
    versions = code.library_versions()
    assert versions[library] != "absent"
    monkeypatch.setattr(code, "library_versions", lambda: versions | {library: "99"})
    assert cached("versions", library, lambda: {"x": 2})["x"] == 2


@pytest.mark.parametrize("pattern", ["engine", "engine/*.py", "user.py"])
def test_a_digest_sees_into_folders_and_follows_imports(tmp_path, monkeypatch, pattern):
    package = tmp_path / "package"
    (package / "engine" / "contact").mkdir(parents=True)
    (package / "user.py").write_text("from package.engine import step")
    (package / "engine" / "step.py").write_text("from package.engine.contact.law import MU")
    monkeypatch.setattr(code, "PACKAGE", package)
    digests = set()
    for value in (1, 2):
        (package / "engine" / "contact" / "law.py").write_text(f"MU = {value}")
        digests.add(source_digest.__wrapped__(pattern))
    assert len(digests) == 2


def test_a_pattern_that_matches_nothing_is_an_error():
    with pytest.raises(LookupError, match=r"moved\.py"):
        source_digest("simulation.py", "observers/moved.py")
