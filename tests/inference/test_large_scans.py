"""Tiles, surveys and folders of scans. Small limits make a small scan take the large scan's path."""

import errno
import shutil
import tempfile
import threading

import laspy
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import fewpoint
from fewpoint import Cloud, FewpointError
from fewpoint.core import spill
from fewpoint.core.progress import listening
from fewpoint.data import tiling
from fewpoint.inference.survey import layout
from fewpoint.io import scan as scans


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(tiling, "TILE_POINTS", 12_000)
    monkeypatch.setattr(scans, "CHUNK", 20_000)
    monkeypatch.setattr(spill, "IN_MEMORY", 100_000)


@pytest.fixture
def quarters(suburb, tmp_path):
    """The scan as four files, and each point's file."""
    xy = suburb.scan.xyz[:, :2]
    building = suburb.whole.instance == np.bincount(suburb.whole.instance)[1:].argmax() + 1
    part = (xy > xy[building].mean(0)) @ [1, 2]
    for number in range(4):
        fewpoint.write(tmp_path / "in" / f"{number}.laz", subset(suburb.scan, part == number))
    return tmp_path / "in", part


def subset(cloud, index):
    return Cloud(cloud.xyz[index], {name: values[index] for name, values in cloud.fields.items()})


def joined(folder, part, field):
    values = np.zeros(len(part), np.int64)
    for number in range(4):
        values[part == number] = laspy.read(folder / f"{number}.laz")[field]
    return values


@pytest.mark.parametrize("shuffled", [False, True])
def test_tiles_leave_no_seams_whatever_the_order(suburb, small_limits, shuffled):
    count = len(suburb.scan)
    order = np.random.default_rng(0).permutation(count) if shuffled else np.arange(count)
    tiled = suburb.model.predict(subset(suburb.scan, order))
    assert np.mean(tiled.classes == suburb.whole.classes[order]) >= 0.9999
    assert np.quantile(abs(tiled.confidence - suburb.whole.confidence[order]), 0.999) < 1e-3
    assert adjusted_rand_score(tiled.instance, suburb.whole.instance[order]) > 0.999


def test_training_through_tiles_uses_every_click_once(suburb, small_limits):
    model, prediction = fewpoint.segment(suburb.scan, suburb.clicks)
    assert model.clicks == suburb.model.clicks
    assert np.mean(prediction.classes == suburb.truth) > 0.93


@pytest.mark.parametrize("job_points", [1, layout.JOB_POINTS])
def test_the_files_of_a_survey_give_the_result_of_one_scan(
    suburb, quarters, tmp_path, monkeypatch, job_points
):
    monkeypatch.setattr(layout, "JOB_POINTS", job_points)
    folder, part = quarters
    fewpoint.predict(suburb.model, folder, tmp_path / "out", tiles=True, object_tables=True)
    assert np.mean(joined(tmp_path / "out", part, "classification") == suburb.whole.classes) > 0.999
    ids = joined(tmp_path / "out", part, "instance")
    assert adjusted_rand_score(ids, suburb.whole.instance) > 0.999
    assert len(set(part[ids == np.bincount(ids)[1:].argmax() + 1])) == 4
    assert len((tmp_path / "out/objects.csv").read_text().splitlines()) == ids.max() + 1


def test_results_and_their_tables_are_not_taken_for_scans(suburb, tmp_path):
    fewpoint.write(tmp_path / "site/a.txt", subset(suburb.scan, slice(3000)))
    for skipped in (False, True):
        (outcome,) = fewpoint.predict(suburb.model, tmp_path, tmp_path / "out", object_tables=True)
        assert (outcome.skipped, outcome.error) == (skipped, None)
    assert fewpoint.evaluate(tmp_path / "out", tmp_path / "out").points == 3000


def test_files_that_overlap_are_no_survey(suburb, tmp_path):
    for half in range(2):
        fewpoint.write(tmp_path / f"in/{half}.laz", subset(suburb.scan, slice(half, None, 2)))
    with pytest.raises(FewpointError, match=r"0\.laz lies on the same ground as 1\.laz"):
        fewpoint.predict(suburb.model, tmp_path / "in", tmp_path / "out", tiles=True)
    assert not (tmp_path / "out").exists()


def test_only_results_of_the_same_model_options_and_input_are_skipped(suburb, quarters, tmp_path):
    def skipped(model=suburb.model, **options):
        return [each.skipped for each in fewpoint.predict(model, quarters[0], tmp_path / "out", **options)]

    assert skipped() == [False] * 4
    assert skipped() == [True] * 4
    shutil.copy(quarters[0] / "1.laz", quarters[0] / "0.laz")
    (tmp_path / "out/2.laz").write_bytes(b"spoilt")
    (tmp_path / "out/3.laz").unlink()
    assert skipped(overwrite=True) == [False, True, False, False]
    suburb.model.save(tmp_path / "model")
    other = fewpoint.load(tmp_path / "model")
    assert skipped(other) == [True] * 4
    other.network.network.weight[:, :, 0] += 0.01
    assert skipped(other) == [False] * 4
    assert skipped(other, min_confidence=0.5) == [False] * 4


@pytest.mark.parametrize("tiles", [False, True])
def test_a_bad_file_does_not_stop_the_others(suburb, quarters, tmp_path, tiles):
    folder, part = quarters
    (folder / "1.laz").write_bytes((folder / "1.laz").read_bytes()[:2000])
    fewpoint.write(folder / "2.laz", Cloud(suburb.scan.xyz[part == 2]))
    errors = [each.error for each in fewpoint.predict(suburb.model, folder, tmp_path / "out", tiles=tiles)]
    assert (errors[0], errors[3]) == (None, None)
    assert "1.laz" in errors[1]
    assert "no values for intensity" in errors[2]
    assert sorted(path.name for path in (tmp_path / "out").glob("*.laz")) == ["0.laz", "3.laz"]


@pytest.mark.parametrize("trouble", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_full_disk_or_an_interrupt_leaves_the_earlier_result(
    suburb, quarters, tmp_path, monkeypatch, trouble
):
    def write_some(writer, points):
        whole(writer, points[:10])
        raise trouble

    whole, output = laspy.LasWriter.write_points, tmp_path / "out/0.laz"
    output.parent.mkdir()
    output.write_bytes(b"earlier")
    monkeypatch.setattr(laspy.LasWriter, "write_points", write_some)
    with pytest.raises((FewpointError, KeyboardInterrupt)):
        suburb.model.predict(quarters[0] / "0.laz", output, overwrite=True)
    assert [path.read_bytes() for path in output.parent.iterdir()] == [b"earlier"]


def test_no_room_for_working_files_is_explained(suburb, small_limits, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(FewpointError, match="TMPDIR"):
        suburb.model.predict(suburb.scan)


def test_buffered_tiles_are_a_survey(suburb, tmp_path):
    x = suburb.scan.xyz[:, 0] - suburb.scan.xyz[:, 0].min()
    fewpoint.write(tmp_path / "in/wide.laz", subset(suburb.scan, x < 82))
    fewpoint.write(tmp_path / "in/edge.laz", subset(suburb.scan, x > 70))
    outcomes = fewpoint.predict(suburb.model, tmp_path / "in", tmp_path / "out", tiles=True)
    assert [each.error for each in outcomes] == [None, None]


def test_a_raw_scan_or_a_namesakes_result_is_not_replaced(suburb, quarters, tmp_path):
    folder, other = quarters[0], tmp_path / "other/0.laz"
    other.parent.mkdir()
    raw = shutil.copy(folder / "1.laz", other).read_bytes()
    assert "not on record" in fewpoint.predict(suburb.model, folder / "0.laz", other.parent)[0].error
    assert other.read_bytes() == raw
    result = fewpoint.predict(suburb.model, other, tmp_path / "out")[0].output.read_bytes()
    assert "is the result of" in fewpoint.predict(suburb.model, folder / "0.laz", tmp_path / "out")[0].error
    assert (tmp_path / "out/0.laz").read_bytes() == result
    with pytest.raises(FewpointError, match="also an input"):
        fewpoint.predict(suburb.model, folder, folder)


@pytest.mark.parametrize("options", [{}, {"min_confidence": 0.5}])
@pytest.mark.parametrize("name", ["0.laz", "0.laz.objects.csv"])
def test_a_result_that_was_edited_is_not_replaced(suburb, quarters, tmp_path, name, options):
    def run(**options):
        return fewpoint.predict(suburb.model, quarters[0] / "0.laz", tmp_path, object_tables=True, **options)

    result, path = laspy.read(run()[0].output), tmp_path / name
    result.classification[:10] = 9
    result.write(path) if name == "0.laz" else path.write_text(path.read_text() + "my note\n")
    edited = path.read_bytes()
    assert f"{name} has changed since" in run(**options)[0].error
    assert path.read_bytes() == edited
    path.unlink()
    assert run(**options)[0].error is None


@pytest.mark.parametrize("obstacle", ["a user's file", "a failed reading"])
def test_a_survey_that_is_finished_in_two_runs_has_the_ids_of_one(
    suburb, quarters, tmp_path, monkeypatch, obstacle
):
    def open_but_first(path, **options):
        return scans.open_scan(path.with_name("gone.laz") if path.name == "0.laz" else path, **options)

    def run():
        return fewpoint.predict(suburb.model, folder, out, tiles=True, object_tables=True)

    (folder, part), out = quarters, tmp_path / "out"
    with monkeypatch.context() as patch:
        if obstacle == "a user's file":
            fewpoint.write(out / "0.laz", subset(suburb.scan, slice(10)))
        else:
            patch.setattr("fewpoint.inference.job.open_scan", open_but_first)
        assert [bool(each.error) for each in run()] == [True, False, False, False]
        assert [each.skipped for each in run()] == [False, True, True, True]
    (out / "0.laz").unlink(missing_ok=True)
    assert not any(each.error for each in run())
    ids = joined(out, part, "instance")
    assert adjusted_rand_score(ids, suburb.whole.instance) > 0.999
    assert len((out / "objects.csv").read_text().splitlines()) == len(np.unique(ids))


def test_a_survey_is_not_renumbered_around_a_result_that_was_edited(suburb, quarters, tmp_path):
    def run(**options):
        return fewpoint.predict(suburb.model, quarters[0], tmp_path / "out", tiles=True, **options)

    edited = laspy.read(run()[0].output)
    edited.classification[:10] = 9
    edited.write(tmp_path / "out/0.laz")
    assert [each.skipped for each in run()] == [False, True, True, True]
    assert all("would clash" in each.error for each in run(min_confidence=0.5)[1:])
    assert not any(each.error or each.skipped for each in run(min_confidence=0.5, overwrite=True))


def test_an_interrupt_among_many_files_ends_every_thread(
    suburb, quarters, tmp_path, small_limits, monkeypatch
):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(tiling, "TILE_POINTS", 3000)
    before = set(threading.enumerate())
    with listening(interrupt), pytest.raises(KeyboardInterrupt):
        fewpoint.predict(suburb.model, quarters[0], tmp_path / "out")
    for thread in set(threading.enumerate()) - before:
        thread.join(60)
        assert not thread.is_alive()
    assert not list((tmp_path / "out").glob(".*.part"))
