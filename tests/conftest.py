import os
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests neither read nor fill the user's cache."""
    os.environ["WOVEN_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def shared_data():
    """The published data sets, which are not part of this repository."""
    folder = Path(os.environ.get("WOVEN_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the published data sets are absent; set WOVEN_DATA to their folder")
    return folder


@pytest.fixture
def woven(monkeypatch, capsys):
    """Run the command line in this process; return its exit status and all that it printed."""
    from hydra.core.global_hydra import GlobalHydra

    from woven_jax.cli.main import main

    def run(*arguments):
        GlobalHydra.instance().clear()
        monkeypatch.setattr(sys, "argv", ["woven", *map(str, arguments)])
        try:
            main()
            status = 0
        except SystemExit as stop:
            status = stop.code
        return status, "".join(capsys.readouterr())

    return run
