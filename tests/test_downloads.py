"""Downloads from a local server that throttles, fails and cuts files short."""

import threading
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from woven_jax.errors import InputError
from woven_jax.files.scenes.rigid import read_scenes
from woven_jax.store.downloads import Remote, check_whole, download
from woven_jax.store.fetch import fetch

CONTENT = b"one,two\n1,2\n3,4\n"


@pytest.fixture
def host(monkeypatch):
    """It gives each path's `answers` (status, headers, body) in turn, and after those `CONTENT`."""
    state = SimpleNamespace(answers=defaultdict(list), asked=[], waits=[])
    monkeypatch.setattr(time, "sleep", state.waits.append)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.asked.append(name := self.path[1:])
            status, headers, body = (state.answers[name] or [(200, {}, CONTENT)]).pop(0)
            self.send_response(status)
            for header in {"Content-Length": len(body), **headers}.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        state.url = f"http://127.0.0.1:{server.server_port}"
        state.files = {name: Remote(f"{state.url}/{name}", has_header) for name in "abc"}
        yield state
        server.shutdown()


def has_header(path):
    if not path.read_bytes().startswith(b"one,two"):
        raise InputError("It has no header.")


@pytest.mark.parametrize(
    ("answers", "waits"),
    [
        ([(429, {"Retry-After": 7}, b"")], [7]),
        ([(403, {"Retry-After": 7}, b"")], [7]),
        ([(503, {"Retry-After": "Tue, 01 Jan 2002 00:00:00 GMT"}, b"")], [0]),
        ([(429, {}, b""), (403, {}, b"You exceeded a secondary rate limit")], [60, 120]),
        ([(502, {}, b"")] * 3, [1, 2, 4]),
        ([(200, {"Content-Length": 99}, CONTENT[:9])], [1]),
    ],
)
def test_it_waits_as_the_host_asks(host, answers, waits):
    host.answers["a"] = list(answers)
    assert (fetch(f"{host.url}/a"), host.waits) == (CONTENT, waits)


def test_it_waits_for_githubs_limit_to_reset(host):
    reset = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 900}
    host.answers["a"] = [(403, reset, b"")]
    assert fetch(f"{host.url}/a") == CONTENT
    assert time.time() + host.waits[0] == pytest.approx(reset["X-RateLimit-Reset"] + 1, abs=1)


@pytest.mark.parametrize(
    ("answer", "requests", "cause"),
    [
        ((404, {}, b""), 1, "404"),
        ((403, {}, b"Forbidden"), 1, "403"),
        ((500, {}, b""), 5, "500"),
        ((429, {"Retry-After": 7200}, b""), 1, r"2\.0 hours"),
        ((200, {}, b"<html>Please sign in"), 2, "damaged"),
    ],
)
def test_it_gives_up_and_later_goes_on(host, tmp_path, answer, requests, cause):
    host.answers["b"] = [answer] * requests
    with pytest.raises(InputError, match=cause):
        download(tmp_path, host.files)
    for reader in (check_whole, read_scenes):
        with pytest.raises(InputError, match="has 1 of 3 files"):
            reader(tmp_path)
    download(tmp_path, host.files)
    check_whole(tmp_path)
    assert host.asked == ["a", *["b"] * (requests + 1), "c"]


def test_a_file_that_was_cut_is_refused_and_fetched_again(host, tmp_path):
    download(tmp_path, host.files)
    (tmp_path / "b").write_bytes(CONTENT[:12])
    with pytest.raises(InputError, match="b has been cut short"):
        check_whole(tmp_path)
    download(tmp_path, host.files)
    assert ((tmp_path / "b").read_bytes(), host.asked) == (CONTENT, list("abcb"))


def test_a_users_own_file_is_kept_but_a_mere_beginning_is_completed(host, tmp_path):
    (tmp_path / "a").write_bytes(CONTENT[:12])
    (tmp_path / "b").write_bytes(mine := b"one,two\n5,6\n")
    with pytest.raises(InputError, match=r"b differs .* was kept"):
        download(tmp_path, host.files)
    assert [(tmp_path / name).read_bytes() for name in "ab"] == [CONTENT, mine]
    (tmp_path / "b").rename(tmp_path / "mine")
    download(tmp_path, host.files)
    check_whole(tmp_path)
