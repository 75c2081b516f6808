"""A survey as one job a file. A row of long buildings is cut into files that see only their neighbours."""

import csv
import weakref
from dataclasses import replace
from pathlib import Path

import laspy
import numpy as np
import pytest

import fewpoint
from fewpoint import Cloud
from fewpoint.core import spill
from fewpoint.data import catalogue
from fewpoint.inference.survey import layout, run
from fewpoint.io import open_scan

FILES, WIDTH, GROUND, ROOF = 6, 100, 2, 6
ORIGIN = np.array([500_000.0, 5_400_000, 0])
ROOFS = [(10, 30), (90, 110), (150, 450), (480, 520), (560, 580)]
"""From west to east. The third crosses four files."""


def street(roofs=ROOFS):
    rng = np.random.default_rng(0)
    xyz = rng.uniform(0, (FILES * WIDTH - 0.1, 10, 0.05), (24_000, 3))
    is_roof = sum((xyz[:, 0] > west) & (xyz[:, 0] < east) for west, east in roofs) * (abs(xyz[:, 1] - 5) < 3)
    xyz[:, 2] += 5 * is_roof
    return Cloud((xyz + ORIGIN).round(2), {"intensity": rng.integers(800, 1200, len(xyz)).astype("u2")})


def subset(cloud, rows):
    return Cloud(cloud.xyz[rows], {name: values[rows] for name, values in cloud.fields.items()})


def cut(cloud, folder, numbers=range(FILES), *, buffer=0, suffix="laz"):
    for number in numbers:
        inside = np.abs(cloud.xyz[:, 0] - ORIGIN[0] + 0.005 - (number + 0.5) * WIDTH) < WIDTH / 2 + buffer
        fewpoint.write(f"{folder}/{number}.{suffix}", subset(cloud, inside))


def joined(folder, field):
    return np.concatenate([fewpoint.read(path).fields[field] for path in sorted(Path(folder).glob("*.laz"))])


def ids_of(folder, roofs, suffix="laz"):
    """For each roof, the ids that it has."""
    clouds = [fewpoint.read(path) for path in Path(folder).glob(f"*.{suffix}")]
    x, ids = np.hstack([[each.xyz[:, 0] - ORIGIN[0], each.fields["instance"]] for each in clouds])
    return [set(ids[(x > west) & (x < east) & (ids > 0)].astype(int).tolist()) for west, east in roofs]


def are_whole_and_unique(ids):
    return all(len(each) == 1 for each in ids) and len(set().union(*ids)) == len(ids)


def redone(outcomes):
    assert [each.error for each in outcomes] == [None] * len(outcomes)
    return [int(each.scan.stem) for each in outcomes if not each.skipped]


@pytest.fixture(scope="module")
def models():
    """Without objects, and with the connected pieces of roof as objects, whose right ids are known."""

    cloud = street()
    labels = np.where(np.arange(len(cloud)) < 200, np.where(cloud.xyz[:, 2] > 1, ROOF, GROUND), -1)
    model = fewpoint.train(cloud, labels, encoder=False)
    plan = replace(model.plan, voxel=0.7 * model.plan.voxel)  # so that it sees less than a file's width
    split = replace(plan, object_classes=(ROOF,), by_connectivity=True)
    return replace(model, plan=plan), replace(model, plan=split)


@pytest.fixture(autouse=True, params=[1])
def one_job_a_file(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(layout, "JOB_POINTS", request.param)
    monkeypatch.setattr(catalogue, "RUN", 500)
    cut(street(), "in")


@pytest.mark.parametrize("one_job_a_file", [1, 13_000], indirect=True)
def test_jobs_give_the_merged_scan_with_wrong_headers_a_stray_point_and_another_intensity(models):
    cloud = street()
    cloud = subset(cloud, np.argsort(cloud.xyz[:, 0]))
    cloud.xyz[12_000, 1] += 5000
    cloud.fields["intensity"] = cloud.fields["intensity"] * 2 + (
        cloud.xyz[:, 0] > ORIGIN[0] + 500
    ) * np.uint16(300)
    cut(cloud, "in")
    for path in Path("in").iterdir():
        with path.open("r+b") as file:
            file.seek(179)
            file.write(bytes(48))
    fewpoint.write("merged.laz", cloud)
    models[0].predict("merged.laz", "whole/merged.laz")
    assert redone(fewpoint.predict(models[0], "in", "out", tiles=True)) == list(range(FILES))
    assert np.array_equal(joined("out", "classification"), joined("whole", "classification"))
    assert np.quantile(abs(joined("out", "confidence") - joined("whole", "confidence")), 0.999) < 1e-4


def test_a_changed_file_redoes_its_neighbours_only_though_it_held_the_lowest_point(models):
    fewpoint.predict(models[0], "in", "out", tiles=True)
    cloud = street()
    cloud.xyz[cloud.xyz[:, 0].argmin(), 2] -= 3
    cut(cloud, "in", [0])
    assert redone(fewpoint.predict(models[0], "in", "out", tiles=True)) == [0, 1]
    Path("in/5.laz").unlink()
    assert redone(fewpoint.predict(models[0], "in", "out", tiles=True)) == [4]
    assert redone(fewpoint.predict(models[0], "in", "out", tiles=True)) == []
    cloud.fields["intensity"] *= 30
    cut(cloud, "in", [0, 1, 2])
    assert len(redone(fewpoint.predict(models[0], "in", "out", tiles=True))) == 5


@pytest.mark.parametrize(
    ("one_job_a_file", "suffix"), [(1, "laz"), (13_000, "ply")], indirect=["one_job_a_file"]
)
def test_ids_stay_whole_and_unique_as_a_long_object_is_cut_and_mended(models, suffix):
    def predict(roofs, numbers, **options):
        cut(street(roofs), "parts", numbers, suffix=suffix)
        numbers = redone(fewpoint.predict(models[1], "parts", "out", tiles=True, **options))
        ids = ids_of("out", roofs, suffix)
        assert are_whole_and_unique(ids)
        return numbers, ids

    first = predict(ROOFS, range(FILES))[1]
    assert set().union(*first) == {1, 2, 3, 4, 5}
    for roofs in ([*ROOFS[:2], (150, 165), (185, 450), *ROOFS[3:]], ROOFS):
        numbers, ids = predict(roofs, [1])
        assert numbers == [0, 1, 2]
        assert ids[-3:] == first[-3:]
    assert not any(Path("out/.fewpoint/drafts").iterdir())
    assert predict(ROOFS, [], object_tables=True) == ([], ids)
    rows = csv.DictReader(Path("out/objects.csv").read_text().splitlines())
    assert {int(row["instance"]) for row in rows} == set().union(*ids)


def test_a_bridge_between_two_long_objects_renumbers_a_file_beyond_its_neighbours(models):
    for roofs, numbers in (
        ([(10, 240), (260, 590)], range(FILES)),
        ([(10, 590)], [2]),
        ([(10, 240), (260, 590)], [2]),
    ):
        cut(street(roofs), "in", numbers)
        assert len(redone(fewpoint.predict(models[1], "in", "out", tiles=True))) > 3
        assert are_whole_and_unique(ids_of("out", roofs))
    assert redone(fewpoint.predict(models[1], "in", "out", tiles=True)) == []


def test_an_interrupted_survey_goes_on_from_its_results_and_drafts(models, monkeypatch):
    def predict_job(start, job):
        if len(jobs) == 4:
            jobs.append(None)
            raise KeyboardInterrupt
        jobs.append(job)
        return whole(start, job)

    jobs, whole = [], run.predict_job
    monkeypatch.setattr(run, "predict_job", predict_job)
    monkeypatch.setattr(run.Crew, "each", lambda _, job, items: map(job, items))
    with pytest.raises(KeyboardInterrupt):
        fewpoint.predict(models[1], "in", "out", tiles=True)
    assert not Path("out/2.laz").exists()  # whose long roof is not yet whole
    fewpoint.predict(models[1], "in", "out", tiles=True)
    assert len(jobs) == FILES + 1
    assert are_whole_and_unique(ids_of("out", ROOFS))


@pytest.mark.parametrize("built_in", [False, True])
def test_buffers_change_neither_classes_nor_heights_nor_the_table(models, built_in):
    cut(street(), "buffered", buffer=15)
    options = {"height": True} if built_in else {"object_tables": True}
    for folder in ("in", "buffered"):
        fewpoint.predict(None if built_in else models[1], folder, f"{folder}-out", tiles=True, **options)
    for field, tolerance in [("classification", 0), ("confidence", 1e-3), *[("height", 1e-3)] * built_in]:
        plain, buffered = (fewpoint.read(f"{f}-out/2.laz") for f in ("in", "buffered"))
        inside = np.abs(buffered.xyz[:, 0] - ORIGIN[0] + 0.005 - 2.5 * WIDTH) < WIDTH / 2
        assert (
            np.quantile(abs(1.0 * plain.fields[field] - buffered.fields[field][inside]), 0.999) <= tolerance
        )
    if not built_in:
        assert are_whole_and_unique(ids_of("buffered-out", ROOFS))
        tables = [Path(f"{folder}-out/objects.csv").read_text().splitlines() for folder in ("in", "buffered")]
        assert len({tuple(sorted(row["points"] for row in csv.DictReader(each))) for each in tables}) == 1


def test_a_sliver_may_lie_within_a_buffer_but_not_on_ground_that_was_scanned_twice(models):
    cloud = street()
    x = cloud.xyz[:, 0] - ORIGIN[0]
    fewpoint.write("two/wide.laz", wide := subset(cloud, x < 100))
    fewpoint.write("two/sliver.laz", sliver := subset(cloud, (x > 85) & (x < 100)))
    assert not any(each.error for each in fewpoint.predict(models[0], "two", "out", tiles=True))
    alone = models[0].predict("two/wide.laz").confidence[wide.xyz[:, 0] - ORIGIN[0] > 85]
    assert np.median(abs(fewpoint.read("out/sliver.laz").fields["confidence"] - alone)) < 1e-6
    fewpoint.write("two/sliver.laz", Cloud(sliver.xyz + 0.05, sliver.fields))
    with pytest.raises(fewpoint.FewpointError, match="same ground"):
        fewpoint.predict(models[0], "two", "out", tiles=True)


def test_temporary_space_is_that_of_the_jobs_in_hand(models, monkeypatch):
    def put(self, array):
        shelf = whole(self, array)
        sizes[self] = shelf.offset + array.nbytes
        peaks[-1] = max(peaks[-1], sum(sizes.values()))
        return shelf

    sizes, peaks, whole = weakref.WeakKeyDictionary(), [], spill.Spill.put
    monkeypatch.setattr(spill.Spill, "put", put)
    monkeypatch.setattr(run.Crew, "each", lambda _, job, items: map(job, items))
    for files in (3, FILES):
        peaks.append(0)
        fewpoint.predict(models[0], sorted(Path("in").iterdir())[:files], f"out{files}", tiles=True)
    assert 0 < peaks[1] < 1.3 * peaks[0]


@pytest.mark.parametrize(("suffix", "point_format"), [("laz", 3), ("laz", 6), ("las", 6)])
def test_stretches_of_a_file_are_read_without_the_rest(suffix, point_format):
    las = laspy.create(point_format=point_format)
    las.X = np.arange(120_000)
    las.intensity = np.arange(120_000) % 999
    las.write(f"long.{suffix}")
    spans = [range(10, 20), range(50_000, 100_007), range(110_000, 120_000)]
    found = list(open_scan(f"long.{suffix}").stretches(["intensity"], spans))
    for span, (start, cloud) in zip(spans, found, strict=True):
        assert (start, (cloud.xyz[:, 0] * 100).round().tolist()) == (span.start, list(span))
        assert np.array_equal(cloud.fields["intensity"], np.array(span) % 999)
