"""The NumPy backend. Each function's contract is in the docstring of its twin in `loops`."""

from .alignment import align_texts, column_leaders
from .ballots import (
    add_listed,
    add_listed_beliefs,
    face_consensus,
    shift_rows,
    to_chances,
    to_shares,
)
from .bayesian import exp_digamma, weighted_average_sweep
from .evidence import (
    add_habits,
    count_margins,
    count_votes,
    left_out_evidence,
    left_out_sweep,
    mix_rows,
    temper,
)
from .factors import multiplicative_update, sweep_answers
from .grams import text_grams
from .grouping import (
    add_by_key,
    copy_groups,
    count_codes,
    count_shared,
    fill_owners,
    group_by,
    keep_workers,
    last_of_key,
    sum_by_task,
    sum_groups,
    take_codes,
)
from .hashing import text_keys, texts_with_edge
from .json_text import json_parts
from .logistic import (
    acuity_slopes,
    acuity_sums,
    add_meetings,
    glad_odds,
    glad_step,
    noisy_comparisons,
)
from .marks import join_clusters, match_marks, nearest_points, place_edges
from .matching import (
    add_worker_gradients,
    match_moments,
    matching_odds,
    matching_slopes,
    prior_loss,
    word_lifts,
)
from .numbers import number_sweep, sort_by_task
from .pairs import products_to_affinities, worker_products
from .posterior import judge_answers, odds_posterior, table_posterior
from .rover import rover_vote
from .screening import (
    bin_pairs,
    count_agreement,
    count_labels,
    frequent_pairs,
    label_ends,
    overlap_sums,
    tabulate_pairs,
    task_agreement,
    witness_gaps,
    worker_matches,
)
from .sparse import add_sparse_dot
from .tables import normalise_counts
from .topics import add_text_topics, biterm_likelihood, biterm_sweep
from .trimming import trimmed_ratios
from .votes import (
    add_votes,
    choose_classes,
    count_support,
    largest_in_rows,
    pass_messages,
    vote_agreement,
)

__all__ = [
    "acuity_slopes",
    "acuity_sums",
    "add_by_key",
    "add_habits",
    "add_listed",
    "add_listed_beliefs",
    "add_meetings",
    "add_sparse_dot",
    "add_text_topics",
    "add_votes",
    "add_worker_gradients",
    "align_texts",
    "bin_pairs",
    "biterm_likelihood",
    "biterm_sweep",
    "choose_classes",
    "column_leaders",
    "copy_groups",
    "count_agreement",
    "count_codes",
    "count_labels",
    "count_margins",
    "count_shared",
    "count_support",
    "count_votes",
    "exp_digamma",
    "face_consensus",
    "fill_owners",
    "frequent_pairs",
    "glad_odds",
    "glad_step",
    "group_by",
    "join_clusters",
    "json_parts",
    "judge_answers",
    "keep_workers",
    "label_ends",
    "largest_in_rows",
    "last_of_key",
    "left_out_evidence",
    "left_out_sweep",
    "match_marks",
    "match_moments",
    "matching_odds",
    "matching_slopes",
    "mix_rows",
    "multiplicative_update",
    "nearest_points",
    "noisy_comparisons",
    "normalise_counts",
    "number_sweep",
    "odds_posterior",
    "overlap_sums",
    "pass_messages",
    "place_edges",
    "prior_loss",
    "products_to_affinities",
    "rover_vote",
    "shift_rows",
    "sort_by_task",
    "sum_by_task",
    "sum_groups",
    "sweep_answers",
    "table_posterior",
    "tabulate_pairs",
    "take_codes",
    "task_agreement",
    "temper",
    "text_grams",
    "text_keys",
    "texts_with_edge",
    "to_chances",
    "to_shares",
    "trimmed_ratios",
    "vote_agreement",
    "weighted_average_sweep",
    "witness_gaps",
    "word_lifts",
    "worker_matches",
    "worker_products",
]
