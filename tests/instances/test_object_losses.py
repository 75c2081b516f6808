from itertools import combinations

import numpy as np
import pytest
import torch
from torch.nn import functional

from fewpoint.core.errors import FewpointError
from fewpoint.core.settings import SelfPrediction
from fewpoint.methods import discriminative_loss, propagate, self_prediction_loss
from fewpoint.methods.self_prediction import deal_groups
from fewpoint.networks.heads import Network
from fewpoint.networks.object_loss import ObjectLearner


def labelled_points(count=64):
    rng = np.random.default_rng(1)
    instance = torch.from_numpy(rng.choice([3, 7, 8, 900], count))
    return torch.from_numpy(rng.normal(size=(count, 6))), instance % 2, instance


def test_the_discriminative_loss_is_pull_plus_push_plus_regularisation():
    embeddings, _, instance = labelled_points()
    instance[:9] = torch.tensor([0, -1, 0] * 3)
    objects = [embeddings[instance == i] for i in (3, 7, 8, 900)]
    centres = [points.mean(0) for points in objects]
    pull = np.mean(
        [((points - points.mean(0)).norm(dim=1) - 0.5).relu().square().mean() for points in objects]
    )
    push = np.mean([(3 - (a - b).norm()).relu() ** 2 for a, b in combinations(centres, 2)])
    wanted = pull + push + 0.001 * np.mean([centre.norm() for centre in centres])
    assert discriminative_loss(embeddings, instance).item() == pytest.approx(wanted)


def test_a_weight_of_two_counts_a_point_twice():
    embeddings, _, instance = labelled_points()
    rows = torch.cat([torch.arange(64), torch.arange(20)])
    weighted = discriminative_loss(embeddings, instance, weight=rows.bincount().double())
    torch.testing.assert_close(weighted, discriminative_loss(embeddings[rows], instance[rows]))


@pytest.mark.parametrize(("instance", "wanted"), [([0, 0], 0), ([1, 1], 0), ([1, 2], 9)])
def test_no_object_one_object_and_coincident_objects_have_finite_gradients(instance, wanted):
    embeddings = torch.zeros(2, 4, requires_grad=True)
    loss = discriminative_loss(embeddings, torch.tensor(instance))
    loss.backward()
    assert loss.item() == wanted
    assert embeddings.grad.isfinite().all()


def test_balanced_groups_share_each_object_evenly_and_random_ones_do_not():
    instance = np.repeat([5, 1, 9], [803, 160, 11])
    for balanced in (True, False):
        groups = deal_groups(instance, 8, np.random.default_rng(0), balanced=balanced)
        assert groups.shape == (8, 121)
        assert len(np.unique(groups)) == groups.size
        assert (max(np.ptp((instance[groups] == i).sum(1)) for i in (5, 1, 9)) <= 1) == balanced


@pytest.mark.parametrize("both", [True, False])
@pytest.mark.parametrize("variant", ["joint", "instance", "semantic"])
def test_each_point_is_scored_where_it_was_unlabelled(variant, both):
    embeddings, target, instance = labelled_points()
    groups = deal_groups(instance.numpy(), 4, np.random.default_rng(2), balanced=True)
    directions = [(0, 1), (2, 3)] + [(1, 0), (3, 2)] * both
    wanted = 0
    for labels in {"joint": [target, instance], "instance": [instance], "semantic": [target]}[variant]:
        numbers = labels.unique(return_inverse=True)[1]
        for teacher, pupil in directions:
            rows = np.r_[groups[teacher], groups[pupil]]
            seeds = functional.one_hot(numbers)[rows].double()
            seeds[16:] = 0
            scores = propagate(embeddings[rows], seeds, 0.9)[16:]
            wanted += functional.cross_entropy(scores, numbers[groups[pupil]]) / len(directions)
    settings = SelfPrediction(variant=variant, groups=4, alpha=0.9, both_directions=both)
    loss = self_prediction_loss(embeddings, target, instance, settings, np.random.default_rng(2))
    torch.testing.assert_close(loss, wanted)


def test_the_self_prediction_loss_of_a_batch_is_the_mean_over_its_samples():
    batch = [each.unflatten(0, (2, 32)) for each in labelled_points()]
    settings, rng = SelfPrediction(), np.random.default_rng(2)
    first, second = (self_prediction_loss(*sample, settings, rng) for sample in zip(*batch, strict=True))
    assert first > 0
    loss = self_prediction_loss(*batch, settings, np.random.default_rng(2))
    torch.testing.assert_close(loss, (first + second) / 2)
    with pytest.raises(FewpointError, match=r"\(2, 32, 6\) do not go with"):
        self_prediction_loss(batch[0], batch[1].flatten(), batch[2].flatten(), settings, rng)


@pytest.mark.parametrize(
    ("variant", "taught"),
    [
        ("joint", {"joint", "semantic", "instance"}),
        ("semantic", {"semantic", "instance"}),
        ("instance", {"instance"}),
        ("none", {"instance"}),
    ],
)
def test_a_variant_teaches_its_own_heads_and_leaves_nothing_in_the_network(variant, taught):
    embeddings, target, instance = labelled_points()
    backbone = torch.nn.Linear(6, 16)
    backbone.width = 16
    learner = ObjectLearner(Network(backbone, 2, objects=True), SelfPrediction(variant=variant))
    outputs = learner(embeddings.float().reshape(2, 32, 6))
    learner.object_loss(
        outputs, target.reshape(2, 32), instance.reshape(2, 32), np.random.default_rng(0)
    ).backward()
    moved = {
        name for name, value in learner.named_parameters() if value.grad is not None and value.grad.any()
    }
    assert {name.removeprefix("network.").split(".")[0] for name in moved} == taught | {"backbone"}
    assert not any("joint" in name for name in learner.network.state_dict())
