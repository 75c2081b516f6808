import csv
import errno
import sys
from pathlib import Path

import numpy as np
import pytest
from files.making import classify, save_las, save_text, scattered

from fewpoint.core.cloud import Cloud, Prediction
from fewpoint.core.errors import FewpointError
from fewpoint.io import (
    Clicks,
    atomic,
    check_output,
    label_paths,
    open_scan,
    open_scans,
    output_paths,
    read,
    read_clicks,
    scan_paths,
    write,
    write_clicks,
    write_csv,
)

SUFFIXES = [".las", ".laz", ".ply", ".pcd", ".xyz", ".npy", ".npz", ".bin"]


def files_here():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_interrupted_run_leaves_the_earlier_output_whole(suffix, small_chunks):
    scan = open_scan(save_las("in.laz", scattered(origin=np.zeros(3))))
    scan = open_scan(scan.read(())) if suffix == ".bin" else scan
    classify(scan, f"out{suffix}")
    before = files_here()

    def interrupted():
        yield Prediction(np.ones(64, np.uint8), np.ones(64, np.float32))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        scan.write(f"out{suffix}", interrupted(), classes={1: "1"}, objects=False)
    assert files_here() == before


def test_a_full_disk_is_our_error_and_leaves_nothing():
    with pytest.raises(FewpointError, match=r"out\.csv: No space"), atomic("out.csv") as temporary:
        temporary.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert not list(Path().iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such permissions")
def test_a_private_file_stays_private_when_it_is_replaced():
    Path("out.csv").touch(0o600)
    write_csv("out.csv", ["a"], [])
    assert Path("out.csv").stat().st_mode & 0o777 == 0o600


def test_an_output_that_is_an_input_is_refused_under_any_name():
    scan = open_scan(save_las("in.laz", scattered()))
    save_text(Path("picks.txt"), "1 2 3")
    Path("link.laz").symlink_to("in.laz")
    for output in ("in.laz", "link.laz", Path("in.laz").absolute(), "picks.txt"):
        with pytest.raises(FewpointError, match="is also an input"):
            check_output(output, label_paths("roof=picks.txt"), scan, overwrite=True)
    with pytest.raises(FewpointError, match="is also an input"):
        classify("in.laz", "link.laz")


@pytest.mark.parametrize("labels", ["roof=~/picks.txt", ["a=b=picks.txt"], {"roof": ["picks.txt"]}])
def test_a_label_file_is_an_input_however_it_is_given(labels, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(FewpointError, match="is also an input"):
        check_output(save_text(Path("picks.txt"), "1 2 3"), label_paths(labels), "table")


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("out.e57", "must end in"),
        ("out", "must end in"),
        (".", "is a folder"),
        ("in.laz/out.laz", "is a file"),
        ("out.bin", "no room"),
        ("out.COPC.laz", r"not COPC\. Name it out\.laz"),
    ],
)
def test_an_output_that_cannot_be_written_is_refused_before_any_work(output, cause):
    with pytest.raises(FewpointError, match=cause):
        check_output(output, [], open_scan(save_las("in.laz", scattered())))


def test_inputs_with_one_name_get_outputs_of_their_own():
    inputs = ["a/x/scan.laz", "b/x/SCAN.laz", "a/other.ply", "a/x-site.e57", "a/x-site.laz", "c/hall.E57"]
    names = [path.name for path in output_paths(inputs, "out")]
    assert names == ["a-x-scan.laz", "b-x-SCAN.laz", "other.ply", "x-site.laz", "x-site-2.laz", "hall.laz"]


def test_no_name_promises_copc_in_silence(caplog):
    names = [path.name for path in output_paths(["a.copc.laz", "p/b.copc.laz", "q/b.laz", "copc.laz"], "out")]
    assert names == ["a.laz", "p-b.laz", "q-b.laz", "copc.laz"]
    write("plain.copc.laz", Cloud(scattered()))
    assert "without COPC's index" in caplog.text


def test_a_folder_stands_for_its_scans_whatever_the_case_of_their_extensions():
    for name in ("b.LAZ", "a.Ply", "c.XYZ"):
        write(f"site/{name}", Cloud(scattered()))
    for name in ("clicks.csv", "readme.txt", "photo.jpg", "._a.ply"):
        save_text(Path("site", name), "not a scan")
    assert [scan.name for scan in open_scans("site")] == ["a.Ply", "b.LAZ", "c.XYZ"]
    assert len(scan_paths(["site", "site/b.LAZ"])) == 3
    assert len(scan_paths(["."])) == 3
    Path("empty").mkdir()
    with pytest.raises(FewpointError, match="holds no scans"):
        open_scans("empty")


@pytest.mark.parametrize("suffix", [*SUFFIXES, ".e57", ".ptx"])
@pytest.mark.parametrize(
    "content", [b"", b"Dear colleague,\nthe scan is attached.\n", b"\x89PNG\r\n\x1a\n" + bytes(range(248))]
)
def test_a_file_that_is_not_a_scan_is_refused_by_name(suffix, content):
    Path(f"letter{suffix}").write_bytes(content)
    with pytest.raises(FewpointError, match=f"letter{suffix}"):
        read(f"letter{suffix}")


def test_a_missing_file_and_a_scan_of_no_points_are_refused():
    with pytest.raises(FewpointError, match=r"gone\.laz: No such file"):
        read("gone.laz")
    with pytest.raises(FewpointError, match=r"none\.csv holds no points"):
        read(save_text(Path("none.csv"), "x,y,z\n"))


@pytest.mark.parametrize(("suffix", "module", "extra"), [(".pcd", "pypcd4", "pcd"), (".e57", "pye57", "e57")])
def test_a_missing_extra_gives_the_install_command(suffix, module, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(FewpointError, match=rf'pip install "fewpoint\[{extra}\]"'):
        read(save_text(Path(f"scan{suffix}"), "anything"))


def test_text_in_a_csv_stays_text_and_reads_back():
    names = ["=1+1", "@home", "-low", "'=quoted", 'a,"b"', "+plus", "#roof"]
    write_clicks("clicks.csv", Clicks(scattered(7), names, [1, 0, 2, 2, 3, 4, 5], ["a.laz"] * 7))
    cells = [row["class"] for row in csv.DictReader(Path("clicks.csv").read_text().splitlines())]
    assert not [cell for cell in cells if cell.startswith(tuple("=@+-"))]
    clicks = read_clicks("clicks.csv")
    assert clicks.classes == names
    assert np.array_equal(clicks.xyz, scattered(7))
    assert (list(clicks.instance), set(clicks.scan)) == ([1, 0, 2, 2, 3, 4, 5], {"a.laz"})


def test_numbers_in_a_csv_stay_numbers():
    write_csv("table.csv", ["a", "b", "c", "d"], [[-1.5, "-2.25", np.float64(0.1), None]])
    assert Path("table.csv").read_text() == "a,b,c,d\n-1.5,-2.25,0.1,\n"
