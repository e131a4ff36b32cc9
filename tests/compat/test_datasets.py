import functools
import hashlib
import threading
import zipfile
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from crowdfuse.compat import datasets

pytestmark = pytest.mark.once


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder served on loopback, in place of the publisher."""
    folder = tmp_path / "site"
    folder.mkdir()
    with zipfile.ZipFile(folder / "relevance.zip", "w") as archive:
        archive.writestr("inner/crowd_labels.csv", "performer,task,label\nw,t,1\n")
        archive.writestr("inner/gt.csv", "task,label\nt,0\n")
    (folder / "relevance.md5").write_text(
        hashlib.md5((folder / "relevance.zip").read_bytes()).hexdigest() + "\n"
    )
    with HTTPServer(
        ("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=folder)
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setattr(datasets, "_TOLOKA", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("CROWDKIT_DATA", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder
        server.shutdown()


def test_download_then_cache(site):
    for _ in range(2):
        answers, truth = datasets.load_dataset("nist-trec-relevance")
        assert answers.to_dict("records") == [{"worker": "w", "task": "t", "label": 1}]
        assert (truth.name, truth.index.name, truth.to_dict()) == ("true_label", "task", {"t": 0})
        (site / "relevance.zip").unlink(missing_ok=True)


def test_a_wrong_checksum_caches_nothing(site):
    (site / "relevance.md5").write_text("0" * 32)
    with pytest.raises(OSError, match="checksum"):
        datasets.load_dataset("nist-trec-relevance")
    assert not list((site.parent / "cache").iterdir())


def test_names():
    assert len(datasets.get_datasets_list()) == 11
    with pytest.raises(ValueError, match="unknown data set"):
        datasets.load_dataset("nothing")
