"""Boxes and points: matching two lists one to one, and the clusters that the matches make."""

from math import log, sqrt

from ..arrays import Bytes, Codes, Matrix, Offsets, Out, Vector

FEW = 12  # marks of a list, up to which a search costs more than trying them all


def _mark_similarity(a: Matrix, i: int, b: Matrix, j: int, radius: float) -> float:
    dx = a[i, 0] - b[j, 0]
    dy = a[i, 1] - b[j, 1]
    if radius > 0:
        if abs(dy) > radius:
            return 0.0
        return 1.0 - sqrt(dx * dx + dy * dy) / radius
    across = min(dx + a[i, 2], b[j, 2]) - max(dx, 0.0)
    down = min(dy + a[i, 3], b[j, 3]) - max(dy, 0.0)
    both = max(across, 0.0) * max(down, 0.0)
    if both <= 0:
        return 0.0
    return both / (a[i, 2] * a[i, 3] + b[j, 2] * b[j, 3] - both)


def match_marks(
    a: Matrix,  # (n_a, 4) x, y, width and height; or (n_a, 2) for points
    a_label: Codes,
    bonus: Vector,  # (n_a,) added to the gain of a match; a mark with a negative one is skipped
    a_first: Offsets,  # (n_pairs,) where each pair's list starts
    a_stop: Offsets,
    b: Matrix,  # sorted by x within a list
    b_label: Codes,
    b_first: Offsets,
    start: Offsets,  # (n_pairs + 1,) the pairs' marks of b, in the outputs
    radius: float,  # 0 for boxes
    least: float,
    unlike: float,
    price: Out[Vector],  # scratch, like the next five: (longest list of b,)
    cost: Out[Vector],
    offer: Out[Vector],
    via: Out[Offsets],
    reached: Out[Offsets],
    state: Out[Bytes],  # 0 before and after; 1 if reached, 2 if settled
    partner: Out[Offsets],  # (start[-1],) the mark of a, or -1
    gain: Out[Vector],  # (start[-1],)
) -> None:
    """For each pair of lists, the matching with the greatest total gain.

    Similarity is IoU, or 1 - distance / radius, and must exceed `least`. The gain is that plus the
    bonus, times `unlike` if the labels differ. Each mark of a joins by a shortest augmenting path
    (Jonker and Volgenant, 1987), which visits only marks that are near in x.
    """
    for p in range(a_first.shape[0]):
        first = b_first[p]
        out = start[p]
        n = start[p + 1] - out
        behind = radius
        for j in range(n):
            partner[out + j] = -1
            gain[out + j] = 0.0
            price[j] = 0.0
            if radius <= 0:
                behind = max(behind, b[first + j, 2])
        for new in range(a_first[p], a_stop[p]):
            if bonus[new] < 0:
                continue
            i = new
            held = n * 0 - 1  # the mark that i would give up
            base = 0.0  # the cost of the path so far, with i left unmatched
            best = 0.0
            end = held
            n_reached = n * 0
            while n > 0:
                low = n * 0
                high = n if n > FEW else low
                while low < high:
                    middle = (low + high) >> 1
                    if b[first + middle, 0] < a[i, 0] - behind:
                        low = middle + 1
                    else:
                        high = middle
                ahead = a[i, 0] + radius
                if radius <= 0:
                    ahead += a[i, 2]
                for j in range(low, n):
                    if b[first + j, 0] > ahead:
                        break
                    value = _mark_similarity(a, i, b, first + j, radius)
                    if value <= least or state[j] == 2:
                        continue
                    value += bonus[i]
                    if a_label[i] != b_label[first + j]:
                        value *= unlike
                    total = base + price[j] - value
                    if total < best and (state[j] == 0 or total < cost[j]):
                        if state[j] == 0:
                            state[j] = 1
                            reached[n_reached] = j
                            n_reached += 1
                        cost[j] = total
                        offer[j] = value
                        via[j] = held
                held = -1
                nearest = best
                for k in range(n_reached):
                    if state[reached[k]] == 1 and cost[reached[k]] < nearest:
                        held = reached[k]
                        nearest = cost[held]
                if held < 0:
                    break
                state[held] = 2
                i = partner[out + held]
                base = nearest + gain[out + held] - price[held]
                if base < best:
                    best = base
                    end = held
                if i < 0:
                    break
            for k in range(n_reached):
                if state[reached[k]] == 2:
                    price[reached[k]] += best - cost[reached[k]]
                state[reached[k]] = 0
            while end >= 0:
                partner[out + end] = new
                if via[end] >= 0:
                    partner[out + end] = partner[out + via[end]]
                gain[out + end] = offer[end]
                end = via[end]


def nearest_points(
    a: Matrix,  # (n_a, 2)
    a_first: Offsets,  # (n_pairs,) where each pair's list starts
    start: Offsets,  # (n_pairs + 1,) the pairs' points of a, in the outputs
    b: Matrix,  # sorted by x within a list
    b_first: Offsets,
    b_stop: Offsets,
    far: float,
    nearest: Out[Offsets],  # (start[-1],) the point's place in its list of b, or -1
    squares: Out[Matrix],  # (start[-1], 2) the squared distances to that and the next, or `far`
) -> None:
    """For each pair of lists, each point's two nearest in the other. Of equally near ones, the first."""
    for p in range(a_first.shape[0]):
        for out in range(start[p], start[p + 1]):
            i = a_first[p] + out - start[p]
            low = b_first[p]
            high = b_stop[p]
            while low < high:
                middle = (low + high) >> 1
                if b[middle, 0] < a[i, 0]:
                    low = middle + 1
                else:
                    high = middle
            best = far
            second = far
            found = b_first[p] - 1
            for side in range(2):
                j = low - side
                while j >= b_first[p] and j < b_stop[p]:
                    dx = b[j, 0] - a[i, 0]
                    if dx * dx > second:
                        break
                    dy = b[j, 1] - a[i, 1]
                    square = dx * dx + dy * dy
                    second = min(second, max(best, square))
                    if square < best or (square == best and j < found):
                        best = square
                        found = j
                    j += 1 - 2 * side
            nearest[out] = found - b_first[p]
            squares[out, 0] = best
            squares[out, 1] = second


def join_clusters(
    cluster: Offsets,  # (n,) distinct
    mark: Offsets,  # (n,)
    place: Matrix,  # (n_marks, 4 or 2)
    sign: float,  # 1 to join, and -1 to leave
    pull: float,
    size: Out[Vector],  # (n_clusters,)
    mean: Out[Matrix],  # (n_clusters, 4 or 2)
    bonus: Out[Vector],  # (n_clusters,) pull log(size), or -1 for an empty one
) -> None:
    for i in range(cluster.shape[0]):
        c = cluster[i]
        size[c] += sign
        step = sign / max(size[c], 1.0)
        for j in range(place.shape[1]):
            mean[c, j] += (place[mark[i], j] - mean[c, j]) * step
        bonus[c] = pull * log(size[c]) if size[c] > 0.0 else -1.0


def place_edges(
    cluster: Offsets,  # (n_marks,)
    worker: Codes,  # (n_marks,)
    counted: Vector,  # (n_clusters,) what its marks count for in their workers' sums
    given: Matrix,  # (n_edges, n_marks)
    bias: Matrix,  # (n_edges, n_workers)
    variance: Vector,  # (n_workers,)
    freedom: float,  # of Student's t; 0 weighs all marks as normal ones
    weight: Out[Matrix],  # scratch: like `given`
    moments: Out[Matrix],  # scratch, zero before: (n_clusters, 2 n_edges)
    centre: Out[Matrix],  # (n_edges, n_clusters)
    spread: Out[Vector],  # (n_clusters,) the variance of each edge of the centre
    sums: Out[Matrix],  # (3 + n_edges, n_workers): adds marks, squared errors, weight, and shifts
) -> None:
    """One EM step: each centre becomes the weighted mean of its marks, less their workers' bias."""
    n_edges = given.shape[0]
    for i in range(cluster.shape[0]):
        c = cluster[i]
        precision = 1.0 / variance[worker[i]]
        for j in range(n_edges):
            x = given[j, i] - bias[j, worker[i]]
            own = 1.0
            if freedom > 0.0:
                miss = x - centre[j, c]
                own = (freedom + 1.0) / (freedom + (spread[c] + miss * miss) * precision)
            weight[j, i] = own
            moments[c, 2 * j] += own * precision
            moments[c, 2 * j + 1] += own * precision * x
    for c in range(spread.shape[0]):
        total = 0.0
        for j in range(n_edges):
            centre[j, c] = moments[c, 2 * j + 1] / moments[c, 2 * j]
            total += moments[c, 2 * j]
        spread[c] = n_edges / total
    for i in range(cluster.shape[0]):
        c = cluster[i]
        w = worker[i]
        squares = 0.0
        for j in range(n_edges):
            shift = given[j, i] - centre[j, c]
            squares += weight[j, i] * (shift - bias[j, w]) * (shift - bias[j, w])
            sums[3 + j, w] += counted[c] * shift
        # A mark draws its centre towards itself, and so shows only a share of its error.
        sums[0, w] += counted[c] * min(max(1.0 - spread[c] / variance[w], 0.05), 1.0)
        sums[1, w] += counted[c] * squares / n_edges
        sums[2, w] += counted[c]
