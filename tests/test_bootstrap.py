"""The `Bootstrap` splitter, and the other ways to say which draws are made."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score, cross_validate
from sksurv.util import Surv

from skoptimism import Bootstrap, OptimismCorrectedScorer

X, Y = make_classification(60, 4, weights=[0.75], random_state=0)
# Twelve groups of unequal size, whose rows are not adjacent.
GROUPS = np.random.default_rng(0).permutation(np.repeat(range(12), [2, 5, 8] * 4))


def draws(splitter, y=Y, groups=None):
    return [draw for draw, _ in splitter.split(X, y, groups)]


def copies_of_each_group(draw):
    counts = pd.Series(np.bincount(draw, minlength=len(X))).groupby(GROUPS)
    assert (counts.nunique() == 1).all(), "a group was drawn in part"
    return counts.first()


def test_a_split_is_a_draw_and_the_rows_left_out():
    splitter = Bootstrap(7, random_state=0)
    splits = list(splitter.split(X))
    assert len(splits) == splitter.get_n_splits() == 7
    for draw, left_out in splits:
        assert len(draw) == len(X)
        assert_array_equal(left_out, np.setdiff1d(np.arange(len(X)), draw))


def test_every_row_is_equally_likely():
    rows = draws(Bootstrap(2000, random_state=0))
    counts = np.array([np.bincount(draw, minlength=60) for draw in rows])
    assert counts.mean(axis=0) == pytest.approx(1, abs=0.1)
    assert (counts == 0).mean() == pytest.approx((1 - 1 / 60) ** 60, abs=0.005)


def test_raising_the_number_of_draws_keeps_the_earlier_ones():
    few, many = (draws(Bootstrap(n, random_state=3)) for n in (3, 10))
    assert_array_equal(few, many[:3])
    assert not np.array_equal(few, draws(Bootstrap(3, random_state=4)))


@pytest.mark.parametrize("seeded", [int, np.random.RandomState, np.random.default_rng])
def test_every_kind_of_seed_is_reproducible(seeded):
    first, second = (draws(Bootstrap(2, random_state=seeded(5))) for _ in range(2))
    assert_array_equal(first, second)


def test_groups_are_drawn_whole():
    for draw in draws(Bootstrap(20, random_state=0), groups=GROUPS):
        assert copies_of_each_group(draw).sum() == 12


@pytest.mark.parametrize(
    ("stratify", "y"),
    [
        (True, Y),
        (True, np.array(["no", "yes"])[Y]),
        (True, Surv.from_arrays(Y, np.arange(2.0, 62))),
        (Y.tolist(), None),
    ],
)
def test_strata_keep_their_size_and_are_interleaved(stratify, y):
    for draw in draws(Bootstrap(10, stratify=stratify, random_state=0), y):
        assert Y[draw].sum() == Y.sum()
        assert np.count_nonzero(np.diff(Y[draw])) > 1


def test_strata_and_groups_work_together():
    splitter = Bootstrap(20, stratify=GROUPS < 3, random_state=0)
    for draw in draws(splitter, groups=GROUPS):
        copies = copies_of_each_group(draw)
        assert (copies.iloc[:3].sum(), copies.iloc[3:].sum()) == (3, 9)


def test_groups_with_mixed_labels_are_a_stratum_of_their_own():
    y = (GROUPS < 4) & (np.arange(60) % 2 == 0)
    is_mixed = pd.Series(y).groupby(GROUPS).nunique() == 2
    for draw in draws(Bootstrap(10, stratify=True, random_state=0), y, GROUPS):
        assert copies_of_each_group(draw)[is_mixed].sum() == is_mixed.sum() > 0


@pytest.mark.parametrize(
    ("splitter", "y", "message"),
    [
        (Bootstrap(0), Y, "at least 1"),
        (Bootstrap(2.5), Y, "integer"),
        (Bootstrap(random_state="seed"), Y, "random_state"),
        (Bootstrap(stratify=True), None, "needs y"),
        (Bootstrap(stratify=True), X[:, 0], "continuous"),
        (Bootstrap(stratify=Y[:9]), Y, "stratify has the wrong length"),
        (Bootstrap(stratify=np.arange(60)), Y, "single unit"),
    ],
)
def test_bad_settings_are_named(splitter, y, message):
    with pytest.raises(ValueError, match=message):
        draws(splitter, y)


def test_scikit_learn_takes_it_as_cv():
    splitter, model = Bootstrap(3, random_state=0), LogisticRegression()
    expected = [
        model.fit(X[draw], Y[draw]).score(X[rest], Y[rest])
        for draw, rest in splitter.split(X)
    ]
    assert_array_equal(cross_val_score(model, X, Y, cv=splitter), expected)


def test_groups_are_routed_to_it():
    splitter = Bootstrap(3, random_state=0)
    with config_context(enable_metadata_routing=True):
        result = cross_validate(
            LogisticRegression(),
            X,
            Y,
            cv=splitter,
            params={"groups": GROUPS},
            return_indices=True,
        )
    for draw in result["indices"]["train"]:
        assert copies_of_each_group(draw).sum() == 12


@pytest.mark.parametrize("groups", [None, GROUPS])
def test_a_number_a_splitter_and_its_draws_give_the_same_replicates(groups):
    def scores(**settings):
        scorer = OptimismCorrectedScorer(
            LogisticRegression(), scoring="neg_brier_score", **settings
        )
        replicates = scorer.fit(X, Y, groups=groups).result_.replicates
        return replicates[["train", "test", "oob"]]

    splitter = Bootstrap(4, random_state=2)
    expected = scores(resamples=draws(splitter, groups=groups))
    assert_array_equal(scores(resamples=splitter), expected)
    assert_array_equal(scores(resamples=4, random_state=2), expected)
