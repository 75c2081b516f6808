"""Labels from a field or an array, and which fields are features."""

import numpy as np
import pytest
from files.making import classify, save_las, scattered

from fewpoint.core.cloud import Cloud
from fewpoint.core.errors import FewpointError
from fewpoint.io import Clicks, open_scan, read_labels
from fewpoint.io.feature_fields import choose_fields


def per_point(labels, count, scan=0):
    classes = np.full(count, -1)
    classes[labels.scans[scan].index] = labels.scans[scan].classes
    return classes.tolist()


def cloud_of(values, **fields):
    return Cloud(scattered(len(values)), {"truth": np.array(values), **fields})


@pytest.mark.parametrize(
    ("values", "unlabelled", "expected"),
    [
        ([0, 1, 2, 2], None, [-1, 1, 2, 2]),
        ([0, 1, np.nan, 2.0], None, [-1, 1, -1, 2]),
        ([0, 1, -1, 2], None, [0, 1, -1, 2]),
        ([0, 1, 255, 2], 255, [0, 1, -1, 2]),
        ([0, 1, 9999, 2], [0, 9999], [-1, 1, -1, 2]),
        (["roof", "", "Ground", "Roof "], None, [64, -1, 2, 64]),
        (["roof", None, "ground", "roof"], None, [64, -1, 2, 64]),
    ],
)
def test_which_values_are_unlabelled(values, unlabelled, expected):
    labels = read_labels(cloud_of(values), label_field="truth", unlabelled=unlabelled)
    assert per_point(labels, 4) == expected
    assert labels.source_fields == ("truth",)


def test_a_negative_anywhere_makes_0_a_class_everywhere(small_chunks):
    labels = read_labels([cloud_of([0, 1] * 50), cloud_of([0] * 99 + [-1])], label_field="truth")
    assert (len(labels), list(labels.names)) == (199, [0, 1])


def test_las_class_1_as_the_commonest_value_needs_a_choice():
    path = save_las("in.laz", scattered(6), classification=[1, 1, 1, 2, 6, 0])
    with pytest.raises(FewpointError, match=r"--unlabelled 1.*--unlabelled 0"):
        read_labels(path, label_field="classification")
    assert per_point(read_labels(path, label_field="classification", unlabelled=1), 6) == [
        -1,
        -1,
        -1,
        2,
        6,
        -1,
    ]
    assert per_point(read_labels(path, label_field="classification", unlabelled=0), 6) == [1, 1, 1, 2, 6, -1]


@pytest.mark.parametrize("given", [{"label_field": "classification"}, {"labels": np.array([2, 7, 6, -1])}])
def test_labels_on_withheld_points_are_left_out_and_counted(given, caplog):
    path = save_las("in.laz", scattered(4), classification=[2, 7, 6, 0], withheld=[0, 1, 0, 1])
    assert list(read_labels(path, **given).names) == [2, 6]
    assert "1 labels are not used" in caplog.text


def test_object_ids_follow_their_points_across_chunks(small_chunks):
    ids = np.arange(200.0)
    ids[[1, 2, 4]] = np.nan, -1, np.finfo(float).max
    labels = read_labels(cloud_of(np.arange(200) % 3, tree=ids), label_field="truth", instance_field="Tree")
    (scan,) = labels.scans
    assert np.array_equal(scan.instance, np.where(scan.index < 5, 0, scan.index))
    assert labels.source_fields == ("tree", "truth")


def test_in_arrays_only_negative_values_are_unlabelled():
    assert per_point(read_labels(scattered(3), [0, 1, 1]), 3) == [0, 1, 1]
    labels = read_labels(
        [scattered(2), scattered(3)], [[0, -1], [1, 1, -1]], instance_field=[[4, 0], [5, 6, 7]]
    )
    assert [scan.instance.tolist() for scan in labels.scans] == [[4], [5, 6]]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"label_field": "truth"}, "--unlabelled 300.*class 300"),
        ({"label_field": "height"}, "no field 'height'. Its fields are: truth"),
        ({"labels": np.zeros(7)}, "each of its 3 points"),
        ({"labels": "a.csv", "unlabelled": 0}, "go with --label-field"),
        ({"labels": "a.xlsx"}, "Export it as CSV"),
        ({"labels": {"roof": np.zeros((2, 3))}}, "use Clicks"),
        ({}, "No labels were given"),
    ],
)
def test_a_fault_is_refused_with_its_cause(options, cause):
    with pytest.raises(FewpointError, match=cause):
        read_labels(cloud_of([1, 2, 300]), **options)


def test_only_fields_that_describe_the_surface_are_features_by_default():
    save_las("in.laz", scattered(), point_format=8, Wetness=np.ones(200))
    scan = open_scan(classify("in.laz", "out.laz", objects=True))
    default = ["red", "green", "blue", "nir", "intensity", "return_number", "number_of_returns"]
    assert choose_fields(scan, None, ()) == default
    assert "intensity" not in choose_fields(scan, None, ["intensity"])
    assert choose_fields(scan, ["infrared", "wetness", "GpsTime"], ()) == ["nir", "Wetness", "gps_time"]
    for name in ("classification", "confidence", "instance", "original_class", "user_data"):
        with pytest.raises(FewpointError, match="cannot be a feature"):
            choose_fields(scan, [name], ["user_data"])


@pytest.mark.parametrize("values", [np.array([9, 2, 6, 9], np.uint8), ["water", "ground", "building", "x"]])
def test_masked_points_have_no_label_and_no_object(values):
    classes, ids = np.ma.array(values, mask=[1, 0, 0, 1]), np.ma.array([1, 2, 3, 4], mask=[0, 1, 0, 0])
    cloud = Cloud(scattered(4), {"truth": classes, "ids": ids})
    for labels in (
        read_labels(cloud, classes, instance_field=ids),
        read_labels(cloud, label_field="truth", instance_field="ids"),
        read_labels(cloud, Clicks(cloud.xyz, classes, ids)),
    ):
        assert per_point(labels, 4) == [-1, 2, 6, -1]
        assert labels.scans[0].instance.tolist() == [0, 3]
