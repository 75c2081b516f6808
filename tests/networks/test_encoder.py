"""The encoder that comes with fewpoint, and models that use it."""

import numpy as np
import pytest
import safetensors.torch
import torch

import fewpoint
from fewpoint.backbones import moments
from fewpoint.data.plan import Channel, Plan
from fewpoint.data.scene import Tile
from fewpoint.geometry.features import LEVELS, describe
from fewpoint.geometry.grid import View
from fewpoint.geometry.tiles import Box
from fewpoint.networks.encoder import EMBEDDING, WEIGHTS, Encoder
from fewpoint.semantic.features import TileFeatures
from fewpoint.simulation import GROUND, simulate_scan
from pretraining.examples import example_of
from pretraining.scans import simulate


def plan_for(voxel, channels=0):
    fields = (Channel(name="", centre=0, spread=1),) * channels
    return Plan(spacing=voxel, voxel=voxel, levels=LEVELS, channels=fields, encoder=True)


def embeddings(xyz, voxel, asked=None, encoder=None):
    tile = Tile(xyz, np.zeros((len(xyz), 0), np.float32), np.arange(len(xyz)) if asked is None else asked)
    rows = TileFeatures(tile, plan_for(voxel), View(), encoder or Encoder.pretrained()).read()
    return rows[:, -EMBEDDING:]


def test_a_row_is_the_features_and_then_an_embedding_that_channels_do_not_change(suburb):
    xyz, asked = suburb.scan.xyz, np.arange(0, len(suburb.scan), 5)
    channels = np.random.default_rng(0).normal(size=(len(xyz), 2)).astype(np.float32)
    rows = TileFeatures(Tile(xyz, channels, asked), plan_for(0.5, 2), View(), Encoder.pretrained()).read()
    assert np.array_equal(rows[:, :-EMBEDDING], describe(xyz, channels, asked, 0.5, LEVELS, View()))
    assert rows[:, -EMBEDDING:] == pytest.approx(embeddings(xyz, 0.5)[asked], abs=1e-3)


def test_the_halo_holds_all_that_the_encoder_sees():
    xyz, voxel = simulate_scan(seed=3, size=64, density=12).xyz + 1e-4, 0.2
    box = Box(*np.array([128, 128, 192, 192]) * voxel)

    def error(halo):
        near = xyz[box.grown(halo).holds(xyz)]
        return np.abs(embeddings(near, voxel, np.flatnonzero(box.holds(near))) - whole).max()

    whole = embeddings(xyz, voxel, np.flatnonzero(box.holds(xyz)))
    assert error(moments.halo(plan_for(voxel))) < 2e-3 < error(40 * voxel)


def test_the_embedding_starts_with_the_height_above_the_ground_in_a_world_unlike_its_training():
    scan = simulate_scan(seed=4, size=60, density=12)
    ground = scan.fields["classification"] == GROUND
    height = np.sinh(2 * embeddings(scan.xyz, 0.5)[:, 0] + 2) * 0.5 / 4
    xy, z = scan.xyz[:, :2], scan.xyz[:, 2]
    others = np.flatnonzero(~ground)[::50]
    floor = [z[ground][np.square(xy[ground] - xy[point]).sum(1).argmin()] for point in others]
    assert np.median(np.abs(height[ground])) < 0.05
    assert np.median(np.abs(height[others] / (z[others] - floor) - 1)) < 0.15


@pytest.mark.parametrize(
    "xyz",
    [
        np.zeros((1, 3)),
        np.ones((50, 3)),
        np.r_[np.random.default_rng(0).random((500, 3)), [[1e15, -1e9, 1e7]]],
    ],
    ids=["one point", "duplicates", "an outlier"],
)
def test_degenerate_clouds_get_finite_embeddings(xyz):
    assert np.isfinite(embeddings(xyz, 0.1)).all()


def test_a_few_clicks_go_further_with_it_in_a_street_that_it_never_saw():
    rng = np.random.default_rng(10**6)
    xyz, kind, *_ = simulate(10**6, "district, sweep")
    xyz, kind = (each[np.bincount(kind)[kind] > 500] for each in (xyz, kind))
    clicks = np.full(len(kind), -1)
    for each in np.unique(kind):
        clicks[rng.choice(np.flatnonzero(kind == each), 4)] = each
    right = [np.mean(fewpoint.segment(xyz, clicks, encoder=on)[1].classes == kind) for on in (False, True)]
    assert right[1] > right[0] + 0.05


def test_a_model_keeps_its_own_encoder(suburb, tmp_path, monkeypatch):
    suburb.model.save(tmp_path / "model")
    safetensors.torch.save_file(Encoder().state_dict(), tmp_path / "later")
    monkeypatch.setattr("fewpoint.networks.encoder.WEIGHTS", tmp_path / "later")
    assert np.array_equal(
        fewpoint.load(tmp_path / "model").predict(suburb.scan).classes, suburb.whole.classes
    )


def test_training_leaves_the_encoder_as_it_came(suburb):
    own = suburb.model.network.encoder.state_dict()
    assert all(
        torch.equal(own[name].cpu(), tensor) for name, tensor in safetensors.torch.load_file(WEIGHTS).items()
    )
    assert WEIGHTS.stat().st_size < 5e6


def test_the_object_heads_tell_touching_trees_apart_in_a_forest_that_it_never_saw():
    example = example_of(simulate(10**6, "forest, flight"), np.random.default_rng(0))
    encoder, truth, pairs = Encoder.pretrained(), example.truth, example.truth.pairs.long()
    voxels = encoder.fine(encoder.context(example.graph[1:]), *example.graph[:2])
    cues, ids = encoder.objects(voxels[truth.row]), truth.instance[pairs]
    error, length = ((truth.offset - guess)[truth.instance > 0].norm(dim=1) for guess in (cues.offset, 0))
    assert error.mean() < 0.8 * length.mean()
    logits = encoder.objects.affinity(cues, truth.position, pairs)
    assert torch.allclose(logits, encoder.objects.affinity(cues, truth.position, pairs.flip(1)), atol=1e-4)
    same, apart = (logits[(ids.amin(1) > 0) & ((ids[:, 0] == ids[:, 1]) == one)] for one in (True, False))
    assert (same[:, None] > apart).float().mean() > 0.75
