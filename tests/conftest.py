import os
import re
import shlex
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree.ElementTree import TreeBuilder

import pytest

# On import it closes every log handler, and with them the stream that pytest has captured.
import submitit  # noqa: F401

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests neither read nor fill the user's cache. Parallel workers share theirs."""
    folder = tmp_path_factory.getbasetemp()
    shared = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder
    os.environ["WOVEN_CACHE"] = str(shared / "cache")


@pytest.fixture(scope="session")
def shared_data():
    """The published data sets, which are not part of this repository."""
    folder = Path(os.environ.get("WOVEN_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the published data sets are absent; set WOVEN_DATA to their folder")
    return folder


class Manual:
    pages = ("../README.md", *sorted(path.name for path in (ROOT / "docs").glob("*.md")))

    def blocks(self, page, language):
        text = (ROOT / "docs" / page).read_text(encoding="utf-8")
        return re.findall(rf"```{language}\n(.*?)```", text, re.S)

    def commands(self, page):
        """The arguments of each `woven` line in the page's shell blocks."""
        lines = "".join(self.blocks(page, "(?:ba)?sh")).replace("\\\n", "").splitlines()
        found = (re.search(r"(?:^|uv run )woven (.*)", line) for line in lines)
        return [shlex.split(match[1], comments=True) for match in found if match]


@pytest.fixture(scope="session")
def manual():
    return Manual()


class Report(HTMLParser):
    """A `report.html`, checked for what every report owes its reader."""

    def __init__(self, folder):
        super().__init__()
        self._tree = TreeBuilder()
        self.feed((Path(folder) / "report.html").read_text(encoding="utf-8"))
        self.body = self._tree.close().find("body")
        (self.text,), (self.result,) = self.texts("."), self.texts("p[@class='result']")

        opening = [one.get("class", one.tag) for one in self.body[:3]]
        assert opening[:2] == ["h1", "result"] or opening == ["h1", "caution", "result"]
        assert self.result.endswith(".") and "nan" not in self.text.split()
        assert set(self.texts(".//thead/tr/th")) - set(self.texts(".//thead/tr/th[1]")) <= set(
            self.texts(".//dt")
        )
        assert all(self.texts(".//figcaption")) and all(self.texts(".//dd"))
        assert all(one.get("src").startswith("data:") for one in self.body.iterfind(".//*[@src]"))
        links = {link.get("href") for link in self.body.iter("a")}
        places = {f"#{one.get('id')}" for one in self.body.iterfind(".//*[@id]")}
        self.files = links - places
        assert all((Path(folder) / name).exists() for name in self.files)

    def texts(self, path):
        return [" ".join("".join(one.itertext()).split()) for one in self.body.iterfind(path)]

    def handle_starttag(self, tag, attrs):
        self._tree.start(tag, dict(attrs))
        if tag in ("meta", "link", "img", "input"):
            self._tree.end(tag)

    def handle_endtag(self, tag):
        self._tree.end(tag)

    def handle_data(self, data):
        self._tree.data(data)


@pytest.fixture(scope="session")
def read_report():
    return Report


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
