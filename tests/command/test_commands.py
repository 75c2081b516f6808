import shlex
import subprocess
import sys
from pathlib import Path

import laspy
import numpy as np
import pytest

import fewpoint
from fewpoint.io import open_scan, write_clicks
from fewpoint.simulation import CLASS_NAMES, simulate_clicks, simulate_scan
from fewpoint.ui.cli import app
from fewpoint.ui.labeller.files import Files

SCAN = simulate_scan(seed=0, size=24, density=8)
TRUTH, PICKS = SCAN.fields["classification"], simulate_clicks(SCAN, per_class=15)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fewpoint.write("scan.laz", fewpoint.Cloud(SCAN.xyz))
    write_clicks("clicks.csv", fewpoint.Clicks(SCAN.xyz[PICKS], [CLASS_NAMES[code] for code in TRUTH[PICKS]]))


def run(line):
    app(shlex.split(line), standalone_mode=False)


def start(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)


def test_segment_shows_its_plan_and_classes_and_writes_all_that_was_asked(capsys):
    run(
        "segment scan.laz --labels clicks.csv -o out.laz --report r.html --save-model m "
        "--objects building --object-table t.csv"
    )
    shown, result = capsys.readouterr(), laspy.read("out.laz")
    assert not shown.out
    assert all(word in shown.err for word in ("Point spacing", "high vegetation", "Share", "95% interval"))
    assert np.mean(result.classification == TRUTH) > 0.85
    assert np.array_equal(result["instance"] > 0, (result["instance"] > 0) & (result.classification == 6))
    assert len(Path("t.csv").read_text().splitlines()) == result["instance"].max() + 1
    assert "data:image/png" in Path("r.html").read_text()
    assert fewpoint.load("m").plan.object_classes == (6,)


def test_segment_tells_which_id_each_clicked_object_got(capsys):
    trees = SCAN.fields["instance"] * (TRUTH == 5)
    picks = [np.flatnonzero(trees == number)[0] for number in np.unique(trees)[1:3]]
    write_clicks("trees.csv", fewpoint.Clicks(SCAN.xyz[picks], [CLASS_NAMES[5]] * 2, ["Oak [b]", "70"]))
    run("segment scan.laz --labels clicks.csv --labels trees.csv -o out.laz")
    oak, other = laspy.read("out.laz")["instance"][picks]
    assert f"70 is {other}, Oak [b] is {oak}." in capsys.readouterr().err


def test_the_report_says_that_it_shows_only_some_of_the_clicks(monkeypatch):
    monkeypatch.setattr("fewpoint.ui.report.page._MOST_CLICKS", 20)
    run("segment scan.laz --labels clicks.csv -o out.laz --report r.html --epochs 1")
    page = Path("r.html").read_text("utf-8")
    assert f"20 of {len(PICKS)} clicks" in page
    assert page.count("<circle cx") == 20


def test_the_command_and_python_give_the_same_result():
    run("train scan.laz --labels clicks.csv -o model --seed 3 --epochs 4 --no-lads --no-mde-at --fields none")
    run("predict model scan.laz -o out")
    model = fewpoint.train("scan.laz", "clicks.csv", seed=3, epochs=4, lads=False, mde_at=False)
    assert np.array_equal(laspy.read("out/scan.laz")["confidence"], model.predict("scan.laz").confidence)


def test_predict_ends_with_status_2_after_finishing_the_good_scans():
    fewpoint.train("scan.laz", "clicks.csv", epochs=1).save("model")
    Path("bad.laz").write_text("not a scan")
    ended = start("-m", "fewpoint", "predict", "model", "bad.laz", "scan.laz", "-o", "out")
    assert ended.returncode == 2
    assert "No result for 1 of 2 scans: bad.laz" in ended.stderr
    assert "Traceback" not in ended.stderr
    assert len(laspy.read("out/scan.laz")) == len(SCAN)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("segment scan.laz --labels clicks.csv -o scan.laz", "also an input"),
        ("segment scan.laz --labels clicks.csv -o a.laz --report clicks.csv", "also an input"),
        ("segment scan.laz --labels clicks.csv -o a.laz --save-model a.laz", "one file"),
        ("segment scan.laz --labels clicks.csv -o a.laz --object-table t.csv", "no objects"),
        ("segment scan.laz --labels clicks.csv -o a.laz --self-prediction beta=1", "not understood"),
        ("segment scan.laz --labels clicks.csv -o a.laz --self-prediction joint", "objects are learned"),
        ("train scan.laz --labels clicks.csv -o m --backbone dgcnn --no-encoder", "no encoder"),
        ("train scan.laz --labels clicks.csv -o m --backbone pointnet --blocks 1,2", "depth of pointnext"),
        ("train scan.laz -o a.model", "No labels"),
        ("train scan.laz --labels clicks.csv -o clicks.csv", "also an input"),
        ("train scan.laz --labels clicks.csv -o m --backbone resnet", "one of moments"),
        ("segment scan.laz --labels clicks.csv -o scan.laz --overwrite", "also an input"),
        ("suggest scan.laz --labels clicks.csv -o clicks.csv --overwrite", "also an input"),
        ("segment scan.laz --labels clicks.csv -o a.copc.laz", "not COPC"),
        ("segment scan.laz --labels clicks.csv -o a.laz --objects 6 --object-table t.xlsx", "Name it t.csv"),
        ("segment scan.laz --labels clicks.csv -o a.laz --report r.pdf", "Name it r.html"),
        ("suggest scan.laz -o next.geojson", "Name it next.csv"),
        ("sample-labels scan.laz -n 5 -o drawn.laz", "Name it drawn.csv"),
        ("predict town.model scan.laz -o out", "no model file"),
    ],
)
def test_a_mistake_is_explained_and_changes_no_file(line, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(fewpoint.FewpointError, match=message):
        run(line)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_path_that_the_system_refuses_gives_no_traceback():
    ended = start("-m", "fewpoint", "info", "a" * 300 + ".laz")
    assert (ended.returncode, "Traceback" in ended.stderr) == (2, False)


def test_help_imports_neither_torch_nor_numba():
    ended = start("-X", "importtime", "-m", "fewpoint", "segment", "--help")
    imported = {line.split("|")[-1].strip() for line in ended.stderr.splitlines()}
    assert "--keep-classes" in ended.stdout
    everyday, research = ended.stdout.split("Research")
    assert all(switch in research and switch not in everyday for switch in ("--backbone", "--no-lads"))
    assert "typer" in imported
    assert not imported & {"torch", "numba"}


def test_every_public_name_can_be_imported():
    assert all(callable(getattr(fewpoint, name)) for name in fewpoint.__all__)


@pytest.mark.parametrize("name", ["other.laz", "other.csv", "other.geojson"])
def test_a_model_takes_no_name_of_a_scan_or_clicks(name, monkeypatch):
    model = fewpoint.train("scan.laz", "clicks.csv", epochs=1)
    Path(name).write_bytes(before := Path("scan.laz" if name == "other.laz" else "clicks.csv").read_bytes())
    with pytest.raises(fewpoint.FewpointError, match="scan or labels"):
        model.save(name, overwrite=True)
    monkeypatch.delattr("fewpoint.model.Model.fit")
    for line in ("train -o", "segment -o out.laz --save-model"):
        with pytest.raises(fewpoint.FewpointError, match="scan or labels"):
            run(f"{line} {name} scan.laz --labels clicks.csv")
    with pytest.raises(fewpoint.FewpointError, match="scan or labels"):
        Files.beside(Path("scan.laz"), clicks=None, result=None, model=Path(name)).check(
            open_scan("scan.laz")
        )
    assert Path(name).read_bytes() == before
