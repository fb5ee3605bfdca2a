"""Open every kind of report, and the notebook's sliders, in headless Chromium.

Usage: browser_check.py FOLDER. Needs chromium on the PATH, playwright and the notebooks extra.
Screenshots are left in FOLDER.
"""

import secrets
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import jupytext
import yaml
from playwright.sync_api import expect, sync_playwright

from woven_jax.settings.conf import CONF

MARKUP = "<img src=x onerror=document.title=404>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
CLIP = ["cloth.grid=14", "frames=48", "resolution=64", "cloth.self_collision=false"]


def write_reports(folder):
    """Yield each report, and whether a name in it is the markup."""

    def woven(out, *arguments):
        if not (folder / out / "report.html").exists():
            done = subprocess.run(["woven", *arguments, f"out={out}"], cwd=folder, check=False)
            assert done.returncode in (0, 3)
        return folder / out / "report.html"

    scene = yaml.safe_load((CONF / "scenes" / "rotate.yaml").read_text())
    del scene["name"]
    (folder / f"{MARKUP}.yaml").write_text(yaml.safe_dump(scene))
    for name in ("calibrated", "woven"):
        options = [f"inference={name}", "inference.grid=14", f"scene='{MARKUP}.yaml'"]
        yield woven(name, "infer", *CLIP, *options), True

    yield woven("examples", "predict", "per_scenario=2"), False
    rigid = yaml.safe_load(next((folder / "examples" / "scenes").iterdir()).read_text())
    (folder / "rigid").mkdir(exist_ok=True)
    marked = rigid | {"name": MARKUP, "scenario": MARKUP}
    (folder / "rigid" / f"{MARKUP}.yaml").write_text(yaml.safe_dump(marked))
    yield woven("predicted", "predict", "trials=rigid"), True

    yield woven("cloth-study", "replicate", "study=cloth", "profile=smoke"), False
    yield (
        woven("rigid-study", "replicate", "study=rigid", "profile=smoke", "study.generated=true"),
        False,
    )


def watched_page(browser, allowed):
    """A page, and the list of its requests and errors that should not happen."""
    page, faults = browser.new_page(viewport={"width": 1100, "height": 2400}), []

    def route(route):
        if route.request.url.startswith(allowed):
            return route.continue_()
        faults.append(route.request.url)
        return route.abort()

    page.route("**/*", route)
    return page, faults


def check_report(browser, report, marked):
    page, faults = watched_page(browser, report.as_uri())
    page.goto(report.as_uri())
    page.wait_for_function("[...document.images].every(image => image.naturalWidth > 0)")
    page.wait_for_function("[...document.querySelectorAll('video')].every(v => v.videoWidth > 0)")
    assert not faults, faults
    assert page.title() != "404" and not page.locator("[onerror]").count()
    assert not marked or MARKUP in page.inner_text("body")
    page.screenshot(path=report.parent.with_suffix(".png"), full_page=True)
    print(f"{report.parent.name}: every picture loads, with no request", "and no markup" * marked)


def check_sliders(browser, folder):
    source = Path(__file__).parents[1] / "notebooks" / "explore_cloth.py"
    jupytext.write(jupytext.read(source), folder / "explore.ipynb")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port, token = free.getsockname()[1], secrets.token_hex()
    options = [f"--port={port}", "--ip=127.0.0.1", f"--IdentityProvider.token={token}"]
    server = subprocess.Popen(
        ["jupyter", "notebook", "--no-browser", "--allow-root", *options],
        cwd=folder,
        stderr=subprocess.PIPE,
        text=True,
    )
    page, faults = watched_page(browser, f"http://127.0.0.1:{port}/")
    try:
        next(line for line in server.stderr if "is running at" in line)
        page.set_default_timeout(90_000)
        expect.set_options(timeout=90_000)
        page.goto(f"http://127.0.0.1:{port}/notebooks/explore.ipynb?token={token}")
        page.get_by_text("Python 3 (ipykernel)").first.wait_for()
        # Cells that are run while the page is still settling on its kernel are dropped.
        page.wait_for_timeout(10_000)
        page.get_by_role("menuitem", name="Run").click()
        page.locator(".lm-Menu-item[data-command='runmenu:run-all']").click()
        caption = page.locator(".jp-OutputArea-output pre", has_text="middle swings")
        page.wait_for_selector(".jp-RenderedImage img")
        for index, name in enumerate(["stiffness", "inverse mass", "wind"]):
            before, video = caption.inner_text(), page.locator("video").get_attribute("src")
            page.locator(".noUi-base").nth(index).click(position={"x": 20, "y": 2})
            expect(page.locator("video")).not_to_have_attribute("src", video)
            expect(caption).not_to_have_text(before)
            print(f"slider for {name}: {before.strip()} -> {caption.inner_text().strip()}")
        page.wait_for_timeout(1000)
        assert not faults, faults
    finally:
        page.screenshot(path=folder / "sliders.png")
        server.terminate()


def main(folder):
    folder = Path(folder).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    reports = list(write_reports(folder))
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        for report, marked in reports:
            check_report(browser, report, marked)
        check_sliders(browser, folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
