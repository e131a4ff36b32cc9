"""The strongest published methods, compiled and on the NumPy backend: the fit alone."""

import pytest

import crowdfuse as cf
from bench.crowds import table
from crowdfuse._base.backend import use_backend


@pytest.mark.parametrize("backend", [cf.backend(), "numpy"], ids=["compiled", "numpy"])
@pytest.mark.parametrize(
    ("method", "params"), [("bwa", {}), ("ebcc", {"n_init": 1})], ids=["bwa", "ebcc"]
)
def test_fit(timed, size, method, params, backend):
    answers = cf.read(table(size(1_000_000)))
    with use_backend(backend):
        result = timed(
            f"{method}, 50 iterations",
            lambda: cf.aggregate(answers, method, max_iter=50, tol=0, **params),
            slow=backend == "numpy",
        )
    assert result.estimator.n_iter_ == 50
