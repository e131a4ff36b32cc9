import os

import pytest
from hypothesis import settings

from crowdfuse._base.backend import BACKENDS, load
from crowdfuse._base.errors import InputError
from crowdfuse._cli import run

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(config, items):
    """A run that names a backend leaves out the tests that the default run covers for all."""
    if os.environ.get("CROWDFUSE_BACKEND"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("once")])
        items[:] = [item for item in items if not item.get_closest_marker("once")]


@pytest.fixture(params=[name for name in BACKENDS if name != "numpy"])
def compiled(request):
    """The name of each compiled backend that can run here."""
    try:
        load(request.param)
    except InputError as error:
        pytest.skip(str(error))
    return request.param


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """cli(line, status=0) runs a command in an empty folder and gives (out, err)."""
    monkeypatch.chdir(tmp_path)

    def call(line, status=0):
        code = run(line.split() if isinstance(line, str) else [str(word) for word in line])
        captured = capfd.readouterr()
        assert code == status, captured.err
        return captured

    return call
