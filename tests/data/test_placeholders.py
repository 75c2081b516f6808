"""Values that stand for nothing measured, and scales that differ within one job."""

import laspy
import numpy as np
import pytest

import fewpoint
from fewpoint import Cloud
from fewpoint.data.channels import FieldSummary, match_colour_depths
from fewpoint.io.placeholders import without_placeholders

ORIGIN = np.array([7e5, 62e5, 20])


def with_intensity(suburb, values):
    return Cloud(suburb.scan.xyz, {"intensity": values})


@pytest.mark.parametrize("kind", ["origin", "station", "grid"])
@pytest.mark.parametrize("first", [False, True])
def test_rays_with_no_return_change_nothing_and_get_no_class(suburb, kind, first):
    xyz, count = suburb.scan.xyz + ORIGIN, len(suburb.scan)
    blanks = {
        "origin": np.zeros((count, 3)),
        "station": np.tile(ORIGIN + np.array([40, 40, 2]), (count, 1)),
        "grid": np.c_[xyz[:, :2], np.full(count, -9999)],
    }[kind]
    real = np.repeat([not first, first], count)
    both, intensity = np.empty((2 * count, 3)), np.zeros(2 * count)
    both[real], both[~real], intensity[real] = xyz, blanks, suburb.scan.fields["intensity"]
    found = suburb.model.predict(Cloud(both, {"intensity": intensity}))
    assert np.mean(found.classes[real] == suburb.whole.classes) > 0.999
    assert not found.classes[~real].any()


def test_a_real_point_at_the_origin_or_at_a_round_depth_is_kept():
    grid = np.array(list(np.ndindex(20, 20, 20)), float) * [1, 1, -1111]
    assert {0, -9999} <= set(grid[:, 2])
    assert np.array_equal(without_placeholders(grid), grid)


@pytest.mark.parametrize("missing", [-9999, -32768, 65535, -1e12, 3.4e38, np.nan])
def test_a_placeholder_in_a_field_does_not_disable_it(missing):
    rng = np.random.default_rng(0)
    xyz = rng.uniform(0, [30, 30, 0.02], (9000, 3))
    wet, known = (xyz[:, :2] // 5).sum(1) % 2 == 1, rng.random(9000) > 0.1
    wetness = np.where(known, wet + rng.normal(0, 0.1, 9000), missing)
    labels = np.where(known & (np.arange(9000) < 40), 1 + wet, -1)
    model, found = fewpoint.segment(Cloud(xyz, {"wetness": wetness}), labels, fields=["wetness"])
    assert model.plan.channels[0].spread == pytest.approx(wetness[known].std())
    assert np.mean((found.classes == 2) == wet) > 0.9


def test_a_declared_no_data_value_is_no_measurement(tmp_path):
    header, rng = laspy.LasHeader(version="1.4", point_format=6), np.random.default_rng(0)
    header.add_extra_dim(laspy.ExtraBytesParams("depth", "i2", no_data=[-77]))
    las = laspy.LasData(header)
    las.xyz, las.depth = rng.uniform(0, 30, (3000, 3)), np.resize([1, 3, -77], 3000)
    las.write(tmp_path / "a.las")
    labels = np.where(np.arange(3000) < 10, np.arange(3000) % 2, -1)
    assert fewpoint.train(tmp_path / "a.las", labels, fields="depth", epochs=1).plan.channels[0].centre == 2


@pytest.mark.parametrize("factor", [0.4, 0.8, 2.5])
def test_a_model_does_not_hang_on_the_scale_of_intensity(suburb, factor):
    scaled = with_intensity(suburb, np.rint(suburb.scan.fields["intensity"] * factor).astype(np.uint16))
    assert np.mean(suburb.model.predict(scaled).classes == suburb.whole.classes) > 0.995


@pytest.mark.parametrize("tiles", [False, True])
def test_a_dark_tile_is_not_brightened(suburb, tmp_path, tiles, caplog):
    lake = suburb.scan.xyz[:, 0] > 80
    intensity = suburb.scan.fields["intensity"] // np.where(lake, 40, 1)
    model = fewpoint.train(with_intensity(suburb, intensity), suburb.clicks, epochs=1)
    for name, part in (("land", ~lake), ("lake", lake)):
        fewpoint.write(
            tmp_path / f"in/{name}.laz", Cloud(suburb.scan.xyz[part], {"intensity": intensity[part]})
        )
    outcomes = fewpoint.predict(model, tmp_path / "in", tmp_path / "out", tiles=tiles)
    assert [outcome.error for outcome in outcomes] == [None, None]
    assert "rescaled" not in caplog.text


def test_a_dark_tile_has_the_colour_depth_of_its_survey_but_one_of_8_bits_has_its_own():
    summaries = [FieldSummary(["red"]) for _ in range(3)]
    for summary, highest in zip(summaries, (65535, 90, 255), strict=True):
        summary.add("red", np.linspace(0, highest, 100).astype(np.uint16))
    match_colour_depths(summaries)
    assert [summary.gains["red"] for summary in summaries] == [1, 1, 257]
