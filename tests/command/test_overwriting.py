"""One rule for every output: only fewpoint's own unedited output is replaced, unless the user says so."""

import shlex
from pathlib import Path

import pytest

import fewpoint
from fewpoint import FewpointError
from fewpoint.io import open_scan, write_clicks
from fewpoint.simulation import simulate_clicks, simulate_scan
from fewpoint.ui.cli import app
from fewpoint.ui.labeller.files import Files

SCAN = simulate_scan(seed=0, size=20, density=5)
PICKS = simulate_clicks(SCAN, per_class=6)
CLICKS = fewpoint.Clicks(SCAN.xyz[PICKS], SCAN.fields["classification"][PICKS])
SEGMENT = "segment scan.laz --labels clicks.csv --epochs 1 --objects 2"
WRITERS = [
    ("a.ply", f"{SEGMENT} -o a.ply"),
    ("a.html", f"{SEGMENT} -o b.laz --report a.html"),
    ("a.model", f"{SEGMENT} -o b.laz --save-model a.model"),
    ("a.csv", f"{SEGMENT} -o b.laz --object-table a.csv"),
    ("a", "train scan.laz --labels clicks.csv --epochs 1 -o a"),
    ("out/scan.laz", "predict model scan.laz -o out"),
    ("out/objects.csv", "predict model scan.laz -o out --tiles --object-tables"),
    ("next.csv", "suggest scan.laz -n 3"),
    ("a.csv", "sample-labels scan.laz -n 9 -o a.csv"),
    ("a.laz", lambda model, **more: model.predict("scan.laz", "a.laz", **more)),
    ("a.laz", lambda _, **more: fewpoint.segment("scan.laz", "clicks.csv", "a.laz", epochs=1, **more)),
    ("a.bin", lambda model, **more: model.save("a.bin", **more)),
    ("a.csv", lambda model, **more: session(model).save(None, object_table="a.csv", **more)),
    ("a.csv", lambda _, **more: fewpoint.suggest(None, "scan.laz", count=3).write("a.csv", **more)),
]


def session(model):
    return fewpoint.Session("scan.laz", model=model)


@pytest.fixture(scope="module")
def model():
    return fewpoint.train(SCAN, CLICKS, epochs=1, objects=[2])


@pytest.fixture(autouse=True)
def files(model, tmp_path, monkeypatch):
    (tmp_path / "site/out").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "site")
    fewpoint.write("scan.laz", SCAN)
    write_clicks("clicks.csv", CLICKS)
    model.save("model")


@pytest.mark.parametrize(("name", "writer"), WRITERS)
def test_only_our_own_unedited_output_is_replaced(model, name, writer, tmp_path, monkeypatch, capsys):
    def write(*, overwrite=False):
        if callable(writer):
            return writer(model, overwrite=overwrite)
        return app(shlex.split(writer) + ["--overwrite"] * overwrite, standalone_mode=False)

    def assert_refused(content):
        Path(name).write_bytes(content)
        with monkeypatch.context() as patch, pytest.raises(FewpointError) as refusal:
            for work in ("model.Model.fit", "backbones.moments.infer"):
                patch.setattr(f"fewpoint.{work}", lambda *_: pytest.fail("work was begun"))
            write()
        assert "--overwrite" in f"{refusal.value}{capsys.readouterr().err}"
        assert Path(name).read_bytes() == content

    assert_refused(b"my own")
    write(overwrite=True)
    ours = Path(name).read_bytes()
    assert ours != b"my own"
    monkeypatch.chdir(tmp_path)
    monkeypatch.chdir(Path("site").rename("moved"))
    write()
    assert_refused(ours + b"\n")


def test_the_labeller_refuses_at_its_start_what_export_may_not_replace():
    def check(result, **options):
        scan = Path("scan.laz")
        Files.beside(scan, clicks=Path("clicks.csv"), result=result, model=None, **options).check(
            open_scan(scan)
        )

    fewpoint.write("other.laz", SCAN)
    with pytest.raises(FewpointError, match="--overwrite"):
        check(Path("other.laz"))
    check(Path("other.laz"), overwrite=True)
    with pytest.raises(FewpointError, match="one file"):
        check(Path("clicks.csv"), overwrite=True)


def test_an_output_that_is_opened_during_the_run_costs_no_output(monkeypatch):
    def replace(source, target):
        if target.name == "model":
            raise PermissionError(13, "In use by another process")
        return real(source, target)

    real, before = Path.replace, Path("model").read_bytes()
    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(FewpointError, match=r"In use.*kept as \S*model-new\."):
        app(
            shlex.split(f"{SEGMENT} -o a.laz --save-model model --report a.html --seed 1"),
            standalone_mode=False,
        )
    assert Path("model").read_bytes() == before
    assert fewpoint.load("model-new").plan.object_classes == (2,)
    assert len(fewpoint.read("a.laz")) == len(SCAN)
    assert Path("a.html").exists()
