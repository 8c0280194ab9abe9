import hashlib
import io
import subprocess
import sys
import threading
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from jester_eval.common import catalog
from jester_eval.common.errors import UserError
from jester_eval.data import File, MovieLens100k, Source
from jester_eval.data.bundled.build import build
from jester_eval.data.downloads import Remote
from jester_eval.data.named import BUNDLED
from jester_eval.data.words import words


def named(name):
    return catalog.create(Source, name).load()


def content_rank(texts):
    bags = [Counter(w for w in words(text) if len(w) > 2 and w not in ENGLISH_STOP_WORDS) for text in texts]
    terms = sorted(set().union(*bags))
    counts = np.array([[bag[term] for term in terms] for bag in bags])
    weights = counts / counts.sum(axis=1, keepdims=True) * np.log2(len(bags) / (counts > 0).sum(axis=0))
    energy = np.cumsum(np.linalg.svd(weights, compute_uv=False) ** 2)
    return int(np.argmax(energy >= 0.64 * energy[-1])) + 1


def test_the_bundled_sample():
    ratings = named("jester5k")
    assert (ratings.n_users, ratings.n_items, len(ratings), ratings.scale) == (5000, 100, 363_209, (-10, 10))
    assert content_rank(ratings.texts) == 33
    assert sum(path.stat().st_size for path in BUNDLED.iterdir() if path.is_file()) < 1_000_000


def test_the_bundled_sample_needs_no_heavy_import():
    code = "import sys, jester_eval.splits, jester_eval.data as d; d.Jester5k().load(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pandas", "pyarrow", "scipy.sparse", "pooch"} & set(loaded)


def test_the_bundled_sample_is_recommenderlabs(recommenderlab_dir, tmp_path):
    original, bundled = File(path=recommenderlab_dir / "Jester5k.rda").load(), named("jester5k")
    assert original.fingerprint == bundled.fingerprint
    assert [sorted(words(text)) for text in original.texts] == [text.split() for text in bundled.texts]
    build(str(recommenderlab_dir / "Jester5k.rda"), tmp_path)
    assert (tmp_path / "jester5k_words.json").read_text() == (BUNDLED / "jester5k_words.json").read_text()


def test_the_older_sample(data_dir):
    ratings = named("jester5k_2016")
    assert (len(ratings), np.count_nonzero(ratings.values == 0), content_rank(ratings.texts)) == (362_106, 1059, 33)


@pytest.mark.slow
def test_the_sheets_agree_with_the_sample_drawn_from_them(data_dir):
    first, whole = named("jester1"), named("jester_all")
    assert (first.n_users, len(first), np.count_nonzero(first.values == 0)) == (24_983, 1_810_455, 5383)
    assert (whole.n_users, len(whole), whole.user_ids[-1]) == (73_421, 4_136_360, "u73421")
    assert np.array_equal(whole.values[: len(first)], first.values)
    sample = named("jester5k")
    drawn = first.subset(first.per_rating(np.isin(first.user_ids.astype(str), sample.user_ids.astype(str))))
    assert drawn.compact().fingerprint == sample.fingerprint
    assert sorted(words(first.texts[0])) == sample.texts[0].split()
    assert all(first.texts)


def test_jester4_drops_and_reports_ratings_outside_the_scale(data_dir):
    ratings = named("jester4")
    assert (len(ratings), ratings.n_items) == (106_489 - 541, 158 - 22)
    assert "Dropped 541 ratings" in ratings.notes[0]
    assert all(ratings.texts)


def movielens_zip():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("ml-100k/u.data", "196\t2\t3\t881250949\n186\t1\t5\t891717742\n")
        archive.writestr("ml-100k/u.genre", "unknown|0\nAction|1\nDrama|2\n\n")
        movies = "1|Léon (1994)|01-Jan-1994||link|0|1|1\n2|Up, Up (1995)||||1|0|0\n"
        archive.writestr("ml-100k/u.item", movies.encode("latin-1"))
    return buffer.getvalue()


@pytest.fixture
def server(monkeypatch):
    """Serves ml100k at two addresses. `server.faults` says how the next requests fail."""
    content = movielens_zip()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            fault = server.faults.pop(0) if server.faults else None
            self.send_response(404 if fault == "absent" else 200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write({"cut": content[:50], "changed": content[::-1]}.get(fault, content))

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.faults, server.content = [], [], content
        addresses = tuple(f"http://127.0.0.1:{server.server_port}/{place}" for place in ("home", "mirror"))
        remote = Remote("ml-100k.zip", f"md5:{hashlib.md5(content).hexdigest()}", addresses)
        monkeypatch.setattr(MovieLens100k, "remotes", (remote,))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("JESTER_EVAL_DATA", raising=False)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_download_is_parsed_once(server, cache, cells):
    ratings = named("ml100k")
    assert cells(ratings) == {("186", "1"): 5, ("196", "2"): 3}
    assert ratings.texts == ("Léon (1994) Action Drama", "Up, Up (1995)")
    (cache / "ml-100k.zip").unlink()
    again = named("ml100k")
    assert (again.fingerprint, again.texts, again.notes) == (ratings.fingerprint, ratings.texts, ratings.notes)
    assert server.requests == ["/home"]


@pytest.mark.parametrize("fault", ["absent", "cut", "changed"])
def test_the_mirror_stands_in(server, fault):
    server.faults = [fault]
    assert len(named("ml100k")) == 2
    assert server.requests == ["/home", "/mirror"]


def test_a_failed_download_says_what_to_put_where_and_leaves_nothing(server, cache):
    server.faults = ["cut", "absent"]
    with pytest.raises(UserError) as caught:
        named("ml100k")
    assert all(part in str(caught.value) for part in ("/home", str(cache / "ml-100k.zip"), "JESTER_EVAL_DATA"))
    assert not list(cache.iterdir())


@pytest.mark.parametrize(
    "damage", [lambda content: content[:99], lambda content: content.replace(np.float64(5).tobytes(), bytes(8)) + b"!"]
)
def test_a_damaged_cache_mends_itself(server, cache, damage):
    named("ml100k")
    for path in cache.iterdir():
        path.write_bytes(damage(path.read_bytes()))
    assert named("ml100k").values.tolist() == [5, 3]
    assert len(server.requests) == 2


def test_a_local_copy_comes_before_any_download(server, write, tmp_path, monkeypatch):
    monkeypatch.setenv("JESTER_EVAL_DATA", str(tmp_path))
    write(b"something else", "ml-100k.zip")
    with pytest.raises(UserError, match="wrong checksum"):
        named("ml100k")
    write(server.content, "ml-100k.zip")
    monkeypatch.setenv("JESTER_EVAL_CACHE", str(write("a file, so no cache can be made", "blocked") / "cache"))
    assert len(named("ml100k")) == 2
    assert not server.requests


def test_several_processes_may_fill_the_cache_at_once(data_dir, cache):
    command = [sys.executable, "-c", "from jester_eval.data import Jester5k2016 as J; print(len(J().load()))"]
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(subprocess.check_output, [command] * 3)) == {b"362106\n"}
    assert len(list(cache.iterdir())) == 1
