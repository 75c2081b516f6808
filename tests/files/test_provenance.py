import contextlib
import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from files.making import classify, scattered

from fewpoint.core.cloud import Cloud
from fewpoint.core.errors import FewpointError
from fewpoint.io import (
    atomic,
    check_output,
    open_scan,
    provenance,
    read,
    recording,
    write,
    write_csv,
)

XYZ = scattered(origin=np.zeros(3)).astype(np.float32)


def is_replaceable(name):
    return provenance.foreign_file(Path(name)) is None


def fields_holding(path, value):
    return {name for name, values in read(path).fields.items() if (values == value).all()}


@pytest.mark.parametrize("suffix", [".laz", ".ply", ".bin"])
@pytest.mark.parametrize("step", range(6))
def test_a_kill_at_any_step_leaves_our_own_output(suffix, step, monkeypatch):
    def replace(source, target):
        if next(steps) == step:
            raise KeyboardInterrupt
        return real(source, target)

    classify(XYZ, f"out{suffix}", 2)
    real, steps = Path.replace, iter(range(99))
    monkeypatch.setattr(Path, "replace", replace)
    with contextlib.suppress(KeyboardInterrupt):
        classify(XYZ, f"out{suffix}", 6)
    assert is_replaceable(f"out{suffix}")


def test_a_kill_does_not_make_a_users_file_ours(monkeypatch):
    Path("out.csv").write_text("mine")
    with pytest.raises(KeyboardInterrupt), recording("out.csv", overwrite=True), atomic("out.csv") as part:
        part.write_text("ours")
        real = Path.replace
        monkeypatch.setattr(Path, "replace", lambda a, b: interrupt() if a == part else real(a, b))
    assert provenance.receipt_of(Path("out.csv")).contents
    assert not is_replaceable("out.csv")


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.parametrize("stem", ["out", "long" * 20])
def test_only_the_partial_files_of_a_dead_run_of_this_output_are_cleared(stem):
    script = f"""import os
from fewpoint.io import atomic
with atomic("{stem}.csv") as one, atomic("{stem}.csv.csv") as other:
    one.touch(), other.touch(), print(one.name, other.name, flush=True), os._exit(0)"""
    dead, others = map(Path, subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert dead.exists()
    with atomic(f"{stem}.csv") as living:
        living.write_text("last")
        write_csv(f"{stem}.csv", ["a"], [])
        assert {path.name for path in Path().glob(".*.part")} == {others.name, living.name}
    assert len(list(Path().glob(".*.lock"))) == 1


@pytest.mark.parametrize("names", [["out.laz"], ["out.bin", "out.label", "out.confidence"]])
def test_a_receipt_of_the_first_release_is_honoured(names):
    def hashed(*parts):
        return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()

    classify(XYZ, names[0])
    shutil.rmtree(".fewpoint")
    assert not is_replaceable(names[0])
    Path(".fewpoint").mkdir()
    receipt = ["work", hashed(*(Path(name).read_bytes() for name in names)), "/scans/out"]
    Path(".fewpoint", hashed(repr(names[0]).encode())[:32]).write_text(json.dumps(receipt))
    assert is_replaceable(names[0])
    assert "original_confidence" not in read(classify(names[0], "again.ply")).fields


@pytest.mark.parametrize("content", ["", "[", "{}", '"abc"', "[1, 2, 3, 4, 5, 6]"])
def test_a_damaged_receipt_proves_nothing(content):
    classify(XYZ, "out.ply")
    next(Path(".fewpoint").iterdir()).write_text(content)
    assert not is_replaceable("out.ply")


def test_no_place_for_a_receipt_does_not_cost_the_result(caplog):
    Path(".fewpoint").touch()
    assert len(read(classify(XYZ, "out.ply"))) == len(XYZ)
    assert "no receipt" in caplog.text


def test_a_users_labels_beside_a_sweep_are_not_replaced():
    classify(XYZ, "out.bin")
    np.full(len(XYZ), 40, "<u4").tofile("out.label")
    with pytest.raises(FewpointError, match=r"out\.label has changed"):
        check_output("out.bin", [], open_scan(XYZ))
    with pytest.raises(FewpointError, match="no room to keep"):
        check_output("again.bin", [], open_scan("out.bin"))


def test_a_file_that_is_edited_during_the_run_stays():
    check_output("out.ply", [], open_scan(XYZ))
    Path("out.ply").write_text("mine")
    with pytest.raises(FewpointError, match=r"changed during the run.*out-new\.ply"):
        classify(XYZ, "out.ply")
    assert (Path("out.ply").read_text(), len(read("out-new.ply"))) == ("mine", len(XYZ))


def test_a_file_that_is_open_elsewhere_is_refused_before_any_work(monkeypatch):
    def in_use(*_):
        raise PermissionError(13, "In use by another process")

    classify(XYZ, "out.ply")
    monkeypatch.setattr(Path, "rename", in_use)
    with pytest.raises(FewpointError, match=r"out\.ply: it is open in another program"):
        check_output("out.ply", [], open_scan(XYZ), overwrite=True)


@pytest.mark.parametrize("suffix", [".laz", ".ply", ".csv", ".npz"])
def test_another_classifiers_fields_are_kept_though_they_look_like_ours(suffix):
    theirs = {"classification": np.uint8(9), "confidence": np.float32(0.5), "instance": np.uint32(4)}
    write(f"in{suffix}", Cloud(XYZ, {name: np.full(len(XYZ), value) for name, value in theirs.items()}))
    classify(f"in{suffix}", f"classes{suffix}")
    result = classify(f"classes{suffix}", f"objects{suffix}", objects=True)
    kept = [fields_holding(result, value) for value in theirs.values()]
    assert kept == [{"original_class"}, {"original_confidence"}, {"original_instance"}]
    assert fields_holding(result, 6) == {"classification"}


@pytest.mark.parametrize("suffixes", [(".laz", ".laz"), (".ply", ".ply"), (".ply", ".laz"), (".laz", ".csv")])
def test_a_corrected_result_loses_neither_its_classes_nor_those_before(suffixes):
    first, second = f"first{suffixes[0]}", f"second{suffixes[1]}"
    corrected = read(classify(Cloud(XYZ, {"classification": np.full(len(XYZ), 3, "u1")}), first))
    corrected.fields["classification"] = np.full(len(XYZ), 9, "u1")
    write(first, corrected)
    classify(first, second, 5)
    assert [fields_holding(second, code) for code in (3, 9)] == [{"original_class"}, {"original_class_2"}]
