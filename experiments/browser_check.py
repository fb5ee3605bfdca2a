"""Open every variant of every report, wide and narrow, and the notebook's sliders, in Chromium.

Usage: browser_check.py FOLDER [NAME ...]. A name is a variant or `sliders`; the default is all.
Needs chromium on the PATH, playwright and the notebooks extra. A report that is already in FOLDER
is not made again, and screenshots are left beside it.
"""

import contextlib
import secrets
import shutil
import socket
import subprocess
import sys
from functools import partial
from pathlib import Path

import jupytext
import numpy as np
import pandas as pd
import yaml
from playwright.sync_api import expect, sync_playwright

from woven_jax import simulate
from woven_jax.prediction import predict

MARKUP = "<img src=x onerror=document.title=404>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
WIDE, NARROW = 1280, 390
# Of a figure's true size, at which its smallest labels are about 9 px high.
LEGIBLE = 0.7

CLIP = ["cloth.grid=14", "frames=48", "resolution=64", "cloth.self_collision=false"]
WOVEN = ["inference=woven", "inference.grid=9", "inference.image_size=27", "inference.particles=4"]
FLAP = yaml.safe_load("""
frames: 24
frame_rate: 25
cloth: {corner: [-0.15, 1, 0], across: [0.3, 0, 0], down: [0, 0, 0.3]}
fabric: {stretch: 100, shear: 10, bend: [0.0001, 0.01], density: [0.05, 1]}
pins: [{at: [0, 0], to: [1, 0.125]}]
camera:
  {width: 160, height: 120, fx: 130, fy: 130, cx: 79.5, cy: 59.5,
   position: [0.7, 1.2, 0.5], look_at: [0, 0.9, 0.1]}
""") | {"name": MARKUP}
SKITTLE = yaml.safe_load("""
objects:
  - {name: mat, shape: cube, position: [1.5, 0, 0], scale: [1, 0.01, 1], kinematic: true}
  - {name: &ball "MARKUP", shape: sphere, position: [-1, 0, 0], scale: [0.3, 0.3, 0.3], mass: 3}
  - {name: post, shape: cylinder, position: [0.6, 0, 0], scale: [0.2, 0.7, 0.2]}
pushes: [{object: *ball, time: 0.2, impulse: [12, 0, 0]}]
target: post
zone: mat
""".replace("MARKUP", MARKUP)) | {"name": MARKUP, "scenario": MARKUP}  # fmt: skip


def woven(*arguments, out, status=0):
    done = subprocess.run(["woven", *arguments, f"out={out}"], check=False)
    assert done.returncode == status


def written(name, scene):
    Path(name).write_text(yaml.safe_dump(scene))
    return name


def filmed(scene):
    fabric = {"bend": 1.5e-3, "density": 0.2}
    return simulate(written("filmed.yaml", scene), fabric=fabric, grid=25, self_collision=False)


def measured(recording, out, status=0):
    settings = f"recording={recording}", f"scene={written('flap.yaml', FLAP)}", "inference.grid=9"
    woven("infer", *settings, out=out, status=status)


def depth(out):
    np.save("depth.npy", filmed(FLAP).sampled())
    measured("depth.npy", out)


def markers(out):
    rows = [
        (frame / 25, f"m{row}{col}", *mesh[row, col], col / 24, row / 24)
        for frame, mesh in enumerate(filmed(FLAP).vertices)
        for row, col in ((12, 0), (24, 0), (24, 24))
    ]
    pd.DataFrame(rows, columns=["time", "marker", *"xyz", "across", "down"]).to_csv("markers.csv")
    measured("[markers.csv,markers.csv]", out)


def withheld(out):
    """The cloth hangs from another edge than the scene says."""
    np.save("other.npy", filmed(FLAP | {"pins": [{"at": [0, 0], "to": [0.125, 1]}]}).sampled())
    measured("other.npy", out, status=3)


def diverged(out):
    """Scenes seldom diverge, so some sound rollouts are marked as having been run again."""
    result = predict(written("skittle.yaml", SKITTLE))
    result.futures[0].diverged[::3] = True
    result.save(out)


def example(*options):
    return partial(woven, "infer", *CLIP, *options)


def study(name, *options):
    return partial(woven, "replicate", f"study={name}", "profile=smoke", *options)


# How each is made, and text that it must show.
VARIANTS = {
    "depth": (depth, [MARKUP, "90% interval", "Best simulation"]),
    "markers": (markers, [MARKUP, "recording 2"]),
    "withheld": (withheld, [MARKUP, "No interval is given"]),
    "paper-scales": (example("inference.grid=9"), ["paper's scale", "simulated"]),
    "woven": (example(*WOVEN, "inference.chains=6"), ["not a measurement", "95%"]),
    "woven-few": (example(*WOVEN, "inference.chains=1"), ["not a measurement", "too few"]),
    "predict": (partial(woven, "predict", "rollouts=8", "pictures=7"), ["is pushed"]),
    "diverged": (diverged, [MARKUP, "7 rollouts diverged"]),
    "cloth-study": (study("cloth"), ["Do not cite"]),
    "rigid-study": (study("rigid", "study.generated=true"), ["Do not cite", "always .5"]),
}

# Each lists what is wrong with the page.
FAULTS = {
    "sticks out of the page": """[...document.querySelectorAll('body, body > *')]
        .filter(one => one.getBoundingClientRect().left + one.scrollWidth > innerWidth
            && !one.matches('.scroll'))
        .map(one => one.innerText.slice(0, 40))""",
    "is not on the first screen": """[...document.querySelectorAll('.result')]
        .filter(one => one.getBoundingClientRect().bottom > innerHeight).map(() => 'the result')""",
    "scrolls without a hint, or the reverse": """[...document.querySelectorAll('.table')]
        .filter(box => (box.scrollWidth > box.clientWidth)
            != (getComputedStyle(box, '::before').fontSize != '0px'))
        .map(box => box.innerText.slice(0, 40))""",
    "loses its row names, or hides its last column": """[...document.querySelectorAll('.table')]
        .filter(box => {
            box.scrollLeft = box.scrollWidth;
            const cells = [...box.querySelector('tbody tr').cells];
            const [frame, name, last] = [box, cells[0], cells.at(-1)]
                .map(one => one.getBoundingClientRect());
            box.scrollLeft = 0;
            return name.left < frame.left - 1 || last.left < name.right - 1;
        }).map(box => box.innerText.slice(0, 40))""",
    "is cut off on a wide screen": f"""[...document.querySelectorAll('.table')]
        .filter(box => innerWidth >= {WIDE} && box.scrollWidth > box.clientWidth)
        .map(box => box.innerText.slice(0, 40))""",
    "links to no place in the page": """[...document.querySelectorAll('a[href^="#"]')]
        .filter(link => !document.querySelector(link.hash)).map(link => link.hash)""",
}
TOO_SMALL = f"""[...document.images]
    .filter(one => one.width < {LEGIBLE} * 96 * parseFloat(one.style.getPropertyValue('--width')))
    .map(one => one.parentElement.ariaLabel)"""


def watched_page(browser, allowed, width=1100, height=2400):
    """A page, and the list of its requests and errors that should not happen."""
    page, faults = browser.new_page(viewport={"width": width, "height": height}), []

    def route(route):
        if route.request.url.startswith(allowed):
            return route.continue_()
        faults.append(route.request.url)
        return route.abort()

    page.route("**/*", route)
    return page, faults


def check_report(browser, report, texts, width):
    page, requests = watched_page(browser, report.parent.as_uri(), width, 844)
    page.goto(report.as_uri())
    page.wait_for_function("[...document.images].every(image => image.naturalWidth > 0)")
    page.wait_for_function("[...document.querySelectorAll('video')].every(v => v.videoWidth > 0)")
    page.screenshot(path=f"{report.parent}-{width}.png", full_page=True)
    faults = [f"{one!r} {fault}" for fault, find in FAULTS.items() for one in page.evaluate(find)]
    for switch in page.get_by_label("Enlarge").all():
        switch.check()
    faults += [f"{name!r} is too small to read" for name in page.evaluate(TOO_SMALL)]
    faults += [f"{text!r} is missing" for text in texts if text not in page.inner_text("body")]
    faults += [f"{url} was requested" for url in requests]
    if page.title() == "404" or page.locator("[onerror]").count():
        faults.append("a name was read as markup")
    linked = {name.rstrip("/") for name in page.locator("dt a").all_inner_texts()}
    unmatched = linked ^ {path.name for path in report.parent.iterdir() if path != report}
    faults += [f"{name} is not both there and linked" for name in unmatched]
    page.close()
    print(f"{report.parent.name} at {width} px:", "; ".join(faults) or "no fault")
    return not faults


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


def main(folder, *names):
    folder, names = Path(folder).resolve(), names or [*VARIANTS, "sliders"]
    folder.mkdir(parents=True, exist_ok=True)
    reports = {name: folder / name / "report.html" for name in names if name != "sliders"}
    with contextlib.chdir(folder):
        for name, report in reports.items():
            if not report.exists():
                VARIANTS[name][0](out=name)
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        sound = [
            check_report(browser, report, VARIANTS[name][1], width)
            for name, report in reports.items()
            for width in (WIDE, NARROW)
        ]
        if "sliders" in names:
            check_sliders(browser, folder)
    sys.exit(not all(sound))


if __name__ == "__main__":
    main(*sys.argv[1:])
