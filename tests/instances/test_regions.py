import numpy as np
import pytest
from scipy.stats import mode

from fewpoint.geometry.graphs import edges_of
from fewpoint.geometry.neighbours import PointTree
from fewpoint.instances.agglomeration import agglomerate
from fewpoint.instances.claims import Claims
from fewpoint.instances.region_features import describe
from fewpoint.instances.regions import BEST_LOGIT, PAIRS, Regions, majority

rng = np.random.default_rng(0)
PLACE = rng.uniform(0, 12, (600, 3)).astype(np.float32)
VOTES, REST = PLACE + rng.normal(size=(600, 3)), rng.normal(size=(600, 40))
EDGES = edges_of(PointTree(PLACE).nearest(PLACE, 7)[0].astype(np.int64))
LOGITS = rng.normal(size=len(EDGES)).astype(np.float32)
CELL = np.unique((PLACE // 3) @ [1, 4, 16], return_inverse=True)[1]


def regions_of(group, turn=None):
    turn = np.eye(3) if turn is None else turn
    table = np.c_[PLACE @ turn, VOTES @ turn, REST].astype(np.float32)
    return Regions.of_voxels(group, table, table[:, 6:].copy(), np.ones(600), EDGES, LOGITS)


def borders(regions):
    return dict(zip(map(tuple, regions.edges.tolist()), regions.borders, strict=True))


def test_regions_hold_the_statistics_of_their_voxels_and_borders():
    regions = regions_of(CELL)
    for number in range(len(regions)):
        own = PLACE[number == CELL]
        np.testing.assert_allclose(regions.centroids[number], own.mean(0), atol=1e-4)
        assert regions.radii[number] == pytest.approx(np.sqrt(own.var(0).sum() + 0.25), abs=1e-3)
        np.testing.assert_array_equal(regions.ends[number], own[[own[:, 2].argmin(), own[:, 2].argmax()]])
    ends = np.sort(CELL[EDGES], axis=1)
    assert set(borders(regions)) == {(a, b) for a, b in ends.tolist() if a != b}
    for pair, border in borders(regions).items():
        crossing = LOGITS[(ends == pair).all(1)]
        assert (border[PAIRS], border[BEST_LOGIT]) == (len(crossing), crossing.max())


def test_merged_regions_are_those_of_the_merged_voxels():
    coarse = np.arange(CELL.max() + 1) // 5
    merged, direct = regions_of(CELL).merged(coarse), regions_of(coarse[CELL])
    for name in ("sums", "features", "ends"):
        np.testing.assert_allclose(getattr(merged, name), getattr(direct, name), atol=1e-4)
    assert borders(merged).keys() == borders(direct).keys()
    for pair, border in borders(merged).items():
        np.testing.assert_allclose(border, borders(direct)[pair], atol=1e-3)


def test_a_turn_about_z_changes_no_feature():
    turned = regions_of(CELL, np.array([[0.6, 0.8, 0], [-0.8, 0.6, 0], [0, 0, 1]]))
    for got, wanted in zip(
        *(describe(each, turned.edges) for each in (turned, regions_of(CELL))), strict=True
    ):
        np.testing.assert_allclose(got, wanted, atol=5e-3)


def test_a_value_with_over_half_the_weight_wins():
    rng = np.random.default_rng(1)
    values, weights = rng.choice(3, (40, 9), p=[0.6, 0.2, 0.2]), rng.integers(1, 5, (40, 9))
    winner, total = majority(np.arange(40).repeat(9), 40, values.ravel(), weights.ravel().astype(float))
    modes = np.array([mode(row.repeat(counts)) for row, counts in zip(values, weights, strict=True)])
    clear = 2 * modes[:, 1] > weights.sum(1)
    assert clear.sum() > 20
    np.testing.assert_array_equal(np.c_[winner, total][clear], modes[clear])


def test_a_judge_who_knows_the_objects_gets_them():
    def judge(candidates):
        return np.where(np.equal(*(candidates.regions.centroids[candidates.pairs.T, 0] > 6)), 1.0, -1.0)

    regions = regions_of(CELL)
    group = agglomerate(regions, np.arange(len(regions)), judge, None).group
    assert len(set(zip(group[CELL], PLACE[:, 0] > 6, strict=True))) == group.max() + 1 == 2


def test_two_ids_stay_apart_however_eager_the_judge():
    regions = regions_of(CELL)
    ids = np.zeros(len(regions), np.int64)
    ids[[0, 1, 40]] = 1, 2, 3
    last = agglomerate(
        regions, np.arange(len(ids)), lambda each: np.ones(len(each.pairs)), Claims(regions, ids)
    )
    assert sorted(last.group[[0, 1, 40]]) == list(range(len(last.regions)))
