"""Fetch the few megabytes of the Physion repository that are needed, at one commit."""

import hashlib
import json
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

from woven_jax.errors import InputError
from woven_jax.files.physion import trials
from woven_jax.files.physion.results import COUNTS_PATTERN, LABELS_NAME
from woven_jax.store.downloads import Remote, download
from woven_jax.store.fetch import fetch

_WANTED = [
    "LICENSE*",
    f"stimuli/{LABELS_NAME}",
    f"results/csv/humans/{COUNTS_PATTERN}",
    *(
        f"stimuli/generation/configs/{scenario}/*/{name}"
        for scenario in trials.SCENARIOS
        for name in (trials.LOG_NAME, trials.METADATA_NAME)
    ),
]


def download_physion(folder: Path, listing_url: str, files_url: str) -> int:
    """Fill `folder` in the repository's layout; return the number of files.

    The listing is GitHub's of a commit's tree, and each file is checked against its hash there.
    """
    listing = fetch(listing_url)
    try:
        tree = json.loads(listing)
        hashes = {entry["path"]: entry["sha"] for entry in tree["tree"]}
    except ValueError, KeyError, TypeError:
        tree, hashes = {}, {}
    names = [
        name
        for name in hashes
        if any(fnmatch(name, pattern) for pattern in _WANTED) and ".." not in Path(name).parts
    ]
    if not names or tree.get("truncated"):
        raise InputError(
            f"{listing_url} did not list Physion's files. Clone the repository into {folder}."
        )
    checks = {name: partial(_check_git_hash, hashes[name]) for name in names}
    download(folder, {name: Remote(f"{files_url}/{name}", checks[name], True) for name in names})
    return len(names)


def _check_git_hash(listed: str, path: Path) -> None:
    content = path.read_bytes()
    blob = b"blob %d\0%s" % (len(content), content)
    if hashlib.sha1(blob, usedforsecurity=False).hexdigest() != listed:
        raise InputError(f"The hash of {path} is not the listed one. Run the download again.")
