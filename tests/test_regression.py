from bench.regression import slowdowns


def test_only_a_slowdown_beyond_the_margin_and_the_noise_counts():
    base = {"steady": [1, 1.1], "noisy": [1, 1.6], "planted": [1, 1.1], "hiccup": [1, 1]}
    tree = {
        "steady": [1.2, 1.2],
        "noisy": [1.5, 1.5],
        "planted": [1.5, 1.6],
        "hiccup": [3, 1],
        "new": [9],
    }
    assert slowdowns(base, tree, 0.25) == {"planted": 1.5}
