"""Independent random streams."""

import hashlib


def derived_seed(*parts: object) -> int:
    """A seed of its own for each clip or purpose, so that their chains are independent."""
    return int.from_bytes(hashlib.sha256(" ".join(map(str, parts)).encode()).digest()[:4])
