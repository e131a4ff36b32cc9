import pytest

from crowdfuse._files import text
from crowdfuse._read import assemble, read


@pytest.fixture(scope="package")
def client(tmp_path_factory):
    """A real cluster of separate processes on loopback, each with a scratch folder of its own."""
    distributed = pytest.importorskip("distributed")
    nannies = {
        name: {
            "cls": distributed.Nanny,
            "options": {
                "host": "127.0.0.1",
                "nthreads": 1,
                "dashboard_address": "127.0.0.1:0",
                "env": {"TMPDIR": str(tmp_path_factory.mktemp(name))},
            },
        }
        for name in ("first", "second")
    }
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    scheduler = {"cls": distributed.Scheduler, "options": options}
    with (
        distributed.SpecCluster(nannies, scheduler) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        client.wait_for_workers(2)
        yield client


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    """So that a few hundred rows make several blocks and parts."""
    monkeypatch.setattr(assemble, "LEAST_ROWS", 150)
    monkeypatch.setattr(read, "LEAST_ROWS", 150)
    monkeypatch.setattr(text, "CHUNK_BYTES", 2**11)
