"""The manual's examples, run in the order that each page gives them, on small simulated files."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import typer.main

import fewpoint
from fewpoint.io import write_clicks
from fewpoint.simulation import BUILDING, CLASS_NAMES, GROUND, TREE, simulate_clicks, simulate_scan
from fewpoint.ui.cli import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(
    r"^```python\n(.*?)^```|^    fewpoint ([^\n]*)|`fewpoint ([^`\n]* -o [^`\n]*)`", re.M | re.S
)
TESTED_ELSEWHERE = re.compile(r"^(demo|label) |DATASET_DIR|reproduce\(|--workers|--scheduler|--backbone")
"""Examples that need a browser, a cluster, a data set or minutes. A command among them is only parsed."""

SCAN = simulate_scan(seed=0, size=24, density=8)
TRUTH, PICKS = SCAN.fields["classification"], simulate_clicks(SCAN, per_class=15)
BLANK = fewpoint.Cloud(SCAN.xyz, {"intensity": SCAN.fields["intensity"]})
CLICKS = fewpoint.Clicks(SCAN.xyz[PICKS], [CLASS_NAMES[code] for code in TRUTH[PICKS]])


@pytest.fixture(scope="module")
def model():
    return fewpoint.train(BLANK, CLICKS, epochs=1)


@pytest.fixture
def names(model, tmp_path, monkeypatch):
    """Makes the files that the examples name, and gives the variables that they take for granted."""
    monkeypatch.chdir(tmp_path)
    for name in ("scan.laz", "scan.ply", "town.laz", "plot.laz", "survey/a.laz"):
        fewpoint.write(name, BLANK)
    fewpoint.write("truth.laz", SCAN)
    fewpoint.write("scans/b.laz", fewpoint.Cloud(SCAN.xyz, SCAN.fields | {"treeID": SCAN.fields["instance"]}))
    write_clicks("clicks.csv", CLICKS)
    model.save("model")
    model.save("town.model")
    roofs, ground, trees = (SCAN.xyz[code == TRUTH][::20] for code in (BUILDING, GROUND, TREE))
    np.savetxt("roofs.txt", roofs, delimiter=",", fmt="%.6f")
    fewpoint.write("cut.ply", fewpoint.Cloud(ground))
    points = [{"type": "Point", "coordinates": xyz} for xyz in trees.tolist()]
    features = [{"type": "Feature", "properties": {"class": "tree"}, "geometry": point} for point in points]
    Path("trees.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    positions = np.array([roofs[0], ground[0], roofs[1]])
    return {"fewpoint": fewpoint, "xyz": SCAN.xyz, "positions": positions, "classes": TRUTH}


def run(line):
    arguments = shlex.split(line.replace("SCAN...", "truth.laz"), comments=True)
    if TESTED_ELSEWHERE.search(line + " "):
        typer.main.get_command(app).commands[arguments[0]].make_context(arguments[0], arguments[1:])
        return
    learns = arguments[0] in ("segment", "train") and "--label" in " ".join(arguments)
    app(arguments + ["--epochs", "1"] * learns, standalone_mode=False)
    if "-o" in arguments:
        assert Path(arguments[arguments.index("-o") + 1]).exists(), line
    if "-o first.csv" in line:  # the reader fills it in
        write_clicks("first.csv", CLICKS)


@pytest.mark.parametrize("page", [p for p in PAGES if EXAMPLE.search(p.read_text())], ids=lambda p: p.name)
def test_the_examples_run(page, names):
    for code, *lines in EXAMPLE.findall(page.read_text()):
        if not code:
            run("".join(lines))
        elif not TESTED_ELSEWHERE.search(code):
            exec(code, names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
