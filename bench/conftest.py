"""Timings of one group run side by side, so pytest-benchmark's table gives their ratios."""

import pytest


def pytest_addoption(parser):
    parser.addoption("--scale", type=float, default=1.0, help="multiply every size by this")

    parser.addoption("--tracked", action="store_true", help="only what bench.regression compares")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--tracked"):
        items[:] = [item for item in items if "timed" in item.fixturenames]


@pytest.fixture(scope="session")
def size(request):
    """size(n): n answers at this run's scale."""
    return lambda n: max(int(n * request.config.getoption("--scale")), 500)


@pytest.fixture
def timed(benchmark, request):
    """timed(group, work): time `work()`. A slow peer needs neither repeats nor a warm-up."""

    def run(group, work, slow=False):
        if slow and request.config.getoption("--tracked"):
            pytest.skip("one round is too few to compare")
        benchmark.group = group
        return benchmark.pedantic(work, rounds=1 if slow else 5, warmup_rounds=0 if slow else 1)

    return run
