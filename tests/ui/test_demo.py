import re
import shlex

import pytest

import fewpoint
from fewpoint.ui.cli import app
from fewpoint.ui.commands.demo import demo


def test_the_demo_scores_itself_truly_and_replaces_no_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fewpoint-demo").mkdir()
    (tmp_path / "fewpoint-demo" / "clicks.csv").write_text("mine")
    with pytest.raises(fewpoint.FewpointError, match=r"clicks\.csv is not on record.*--overwrite"):
        demo(tmp_path / "fewpoint-demo")
    demo()
    shown, folder = capsys.readouterr(), tmp_path / "fewpoint-demo-2"
    assert (tmp_path / "fewpoint-demo" / "clicks.csv").read_text() == "mine"
    assert not fewpoint.read(folder / "scan.laz").fields["classification"].any()
    assert "Objects" in (folder / "report.html").read_text("utf-8")
    scores = fewpoint.evaluate(folder / "result.laz", folder / "truth.laz")
    assert f"mIoU {scores['mIoU']:.1f}" in shown.out
    assert scores["mIoU"] > 78
    assert scores["mCov"] > 60

    (folder / "result.laz").unlink()
    app(shlex.split(re.search(r"fewpoint (segment .*)", shown.err)[1]), standalone_mode=False)
    assert fewpoint.evaluate(folder / "result.laz", folder / "truth.laz").overall == scores.overall
