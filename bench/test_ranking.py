"""Our ranking with intervals beside evalica's fit without any, from a pandas frame with text ids."""

import numpy as np
import pandas as pd
import pytest

import crowdfuse as cf
from bench.ranking import duels


@pytest.mark.parametrize("side", ["crowdfuse", "evalica"])
@pytest.mark.parametrize("n_items", [100, 1000])
def test_bradley_terry(timed, size, n_items, side):
    import evalica

    n = size(1_000_000)
    n_items = min(n_items, max(n // 200, 10))
    frame = pd.DataFrame(duels(0, n_items, n)[1]).drop(columns="worker").astype(str)
    winners = [(evalica.Winner.Y, evalica.Winner.X)[won] for won in frame.label == frame.left]
    fits = {
        "crowdfuse": lambda: cf.rank(frame).intervals()["low"],
        "evalica": lambda: evalica.bradley_terry(frame.left, frame.right, winners).scores,
    }
    title = f"Bradley-Terry, {n:,} comparisons of {n_items:,} items"
    assert np.isfinite(timed(title, fits[side], slow=side == "evalica")).all()
