"""Timings of one group run side by side, so pytest-benchmark's table gives their ratios."""

import pytest


def pytest_addoption(parser):
    parser.addoption("--scale", type=float, default=1.0, help="multiply every size by this")


@pytest.fixture(scope="session")
def size(request):
    """size(n): n answers at this run's scale."""
    return lambda n: max(int(n * request.config.getoption("--scale")), 500)


@pytest.fixture
def timed(benchmark):
    """timed(group, work): time `work()`. A slow peer needs neither repeats nor a warm-up."""

    def run(group, work, slow=False):
        benchmark.group = group
        return benchmark.pedantic(work, rounds=1 if slow else 5, warmup_rounds=0 if slow else 1)

    return run
