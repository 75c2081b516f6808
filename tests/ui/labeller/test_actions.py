"""The server's side of the page, with no browser."""

from dataclasses import replace
from urllib.error import HTTPError

import numpy as np
import pytest
from client import Client

import fewpoint
from fewpoint.io import read_clicks
from fewpoint.simulation import BUILDING, CAR, CLASS_NAMES, GROUND, TREE
from fewpoint.ui.cli import app


def on_screen(client):
    """(N, 4), the colour of each point of a small scan."""
    index = client.look()["index"]
    client.settle()
    return client.colours()[np.argsort(index)]


def exported(client, site):
    assert client.do("export").settle()["export"][0] == "done", client.state["notice"]
    return fewpoint.read(site.files.result).fields


def refusal(client, action, **details):
    with pytest.raises(HTTPError) as refused:
        client.do(action, **details)
    return refused.value.read().decode()


def asked_point(client, points):
    """The point that the question is about, where `points` are all of those drawn."""
    centre = client.settle()["question"]["centre"]
    return points["index"][np.square(points["xyz"] - centre).sum(1).argmin()]


@pytest.fixture
def client(site, serve):
    """A labeller that has learned from some clicks."""
    site.seed()
    client = Client(serve(site.files))
    client.settle()
    return client


def test_it_opens_on_the_built_in_classes_which_can_be_exported_or_kept(site, serve):
    client = Client(serve(site.files))
    colours, classes = on_screen(client), exported(client, site)["classification"]
    assert np.array_equal(client.palette()[classes], colours[:, :3])
    assert (classes[site.classes == GROUND] == GROUND).mean() > 0.9
    assert not site.files.clicks.exists()

    assert client.do("keep_prediction").settle()["export"][0] == "stale"
    assert {"ground", "building"} <= set(read_clicks(site.files.clicks).classes)
    assert (exported(client, site)["classification"] == classes).mean() > 0.95


def test_it_opens_on_a_given_model_which_labels_mend(site, serve, tmp_path):
    names = [{GROUND: "ground", BUILDING: "roof"}.get(code, "tree") for code in site.classes[::100]]
    model = fewpoint.train(site.files.scan, fewpoint.Clicks(site.xyz[::100], names), objects=["roof"])
    model.save(tmp_path / "model")
    client = Client(serve(replace(site.files, start=tmp_path / "model")))
    colours = on_screen(client)
    before = model.predict(site.files.scan).classes
    assert np.array_equal(client.palette()[before], colours[:, :3])

    for name, code in (("car", CAR), ("tree", TREE)):
        client.do("add_classes", names=name)
        client.do("label", points=[int(np.flatnonzero(site.classes == code)[10])])
    colours, after = on_screen(client), exported(client, site)
    mended = fewpoint.Session(site.files.scan, site.files.clicks, model=model).predict()
    assert np.array_equal(client.palette()[after["classification"]], colours[:, :3])
    assert (after["classification"] == mended.classes).mean() > 0.999
    assert 0.9 < (mended.classes == before).mean() < 1
    assert after["instance"].any()


def test_the_screen_the_export_and_segment_agree_on_clicks_and_paint(site, client):
    shed = np.flatnonzero(site.objects == site.objects[site.classes == BUILDING][0])[:150]
    client.do("add_classes", names="shed").do("label", points=shed.tolist()).do("toggle_labels")
    colours, classes = on_screen(client), exported(client, site)["classification"]
    assert np.array_equal(client.palette()[classes], colours[:, :3])
    assert (classes[shed] == 64).all()
    assert (fewpoint.segment(site.files.scan, site.files.clicks)[1].classes == classes).mean() > 0.999
    assert (fewpoint.load(site.files.model).predict(site.files.scan).classes == classes).mean() > 0.98


def test_the_report_has_the_labellers_colours(site, client, tmp_path):
    client.do("edit_class", number=client.number("building"), colour="#123456")
    given = [site.files.scan, "--labels", site.files.clicks, "--report", tmp_path / "report.html"]
    app(["segment", *map(str, given), "-o", str(tmp_path / "out.laz")], standalone_mode=False)
    assert "#123456" in (tmp_path / "report.html").read_text()


def test_a_class_is_hidden_isolated_merged_and_deleted(site, client):
    building, ground = client.number("building"), client.number("ground")
    is_building = (on_screen(client)[:, :3] == client.palette()[BUILDING]).all(1)
    assert np.array_equal(on_screen(client.do("toggle_class", number=building))[:, 3] == 0, is_building)
    assert np.array_equal(on_screen(client.do("isolate_class", number=building))[:, 3] > 0, is_building)
    assert on_screen(client.do("show_all"))[:, 3].all()

    client.do("edit_class", number=building, name="ground")
    assert list(read_clicks(site.files.clicks).classes).count("ground") == 16
    client.do("delete_class", number=ground)
    assert set(read_clicks(site.files.clicks).classes) == {"high vegetation"}
    assert "no longer in the list" in refusal(client, "choose_class", number=ground)
    assert "no such point" in refusal(client, "label", points=[len(site.xyz)])


def test_the_canopy_is_cut_away_over_the_ground(site, client):
    shown = on_screen(client.do("cut_over_ground", share=0.6))[:, 3] > 0
    assert client.state["headroom"][1].endswith(" m")
    assert shown[site.classes == GROUND].mean() > 0.97
    assert shown[site.classes == TREE].mean() < 0.1


def test_the_scans_own_classes_have_a_legend_that_hides_them(site, serve, village):
    fewpoint.write(site.files.scan, village)
    client = Client(serve(site.files))
    entries = client.do("colour_by", look="field:classification").settle()["legend"]["entries"]
    assert {"2 ground", "6 building"} <= {entry["name"] for entry in entries}
    colours = on_screen(client.do("toggle_value", value=GROUND))
    assert np.array_equal(colours[:, 3] == 0, site.classes == GROUND)
    assert len(np.unique(colours[:, :3], axis=0)) == len(entries)


def test_an_answer_counts_only_for_the_question_that_was_seen_and_undo_asks_again(site, client):
    points, ground = client.look(), client.number("ground")
    point, serial = asked_point(client.do("next_question"), points), client.state["question"]["serial"]
    for _ in range(2):
        client.do("answer", serial=serial, number=ground).settle()
    assert np.allclose(read_clicks(site.files.clicks).xyz[24:], site.xyz[[point]], rtol=0, atol=1e-6)
    assert asked_point(client, points) != point
    assert asked_point(client.do("undo"), points) == point


def test_an_audit_is_answered_and_measured_but_not_learned_from(site, client, serve):
    with_clicks = ["suggest", str(site.files.scan), "--labels", str(site.files.clicks)]
    app([*with_clicks, "--audit", "-n", "12", "-o", str(site.files.audit)], standalone_mode=False)
    client = Client(serve(site.files))
    points, clicks = client.look(), site.files.clicks.read_bytes()
    predicted, right = exported(client, site)["classification"], []
    client.do("next_question", kind="audit")
    while client.state["asking"]:
        point = asked_point(client, points)
        code = site.classes[point] if site.classes[point] in (GROUND, BUILDING) else TREE
        right.append(code == predicted[point])
        client.do(
            "answer", serial=client.state["question"]["serial"], number=client.number(CLASS_NAMES[code])
        )
    assert f"Audited accuracy: {np.mean(right):.0%}" in client.settle()["audited"]
    assert len(right) == 12
    assert all(read_clicks(site.files.audit).classes)
    assert site.files.clicks.read_bytes() == clicks


def test_places_are_stepped_through_in_order(site, serve, tmp_path):
    rows = [f"{n},{x},{y},{z},roof" for n, (x, y, z) in enumerate([*site.xyz[[5, 9000]], (0, 0, 0)], 1)]
    (tmp_path / "places.csv").write_text("\n".join(["place,x,y,z,looks_like", *rows]))
    client = Client(serve(replace(site.files, places=tmp_path / "places.csv")))
    points = client.look()
    assert asked_point(client.do("next_question", kind="place"), points) == 5
    assert client.state["question"]["note"] == "looks like: roof"
    assert asked_point(client.do("next_question"), points) == 9000
    assert asked_point(client.do("previous_question"), points) == 5
    assert "Place 3 of" in refusal(client.do("next_question"), "next_question")


def test_objects_are_seen_whole_split_joined_and_exported_as_seen(site, client):
    building = client.number("building")
    houses = [np.flatnonzero(site.objects == n) for n in np.unique(site.objects[site.classes == BUILDING])]
    house = max(houses, key=len)
    west, east = (int(house[site.xyz[house, 0].argsort()[at]]) for at in (len(house) // 8, -len(house) // 8))

    def selected(client):
        return on_screen(client)[:, 3] == 255

    assert "No class is split" in refusal(client, "select", point=west)
    client.do("edit_class", number=building, objects=True).do("select", point=west)
    whole = selected(client)
    assert whole[house].mean() > 0.8 and whole[east] and whole.sum() < 1.2 * len(house)
    for _ in range(2):
        part = selected(client.do("split", point=east))
        assert part[west] and 0.2 < part[house].mean() < 0.8 and not part[east]
        whole = selected(client.do("join", point=east))
        assert whole[house].mean() > 0.8 and whole[east]
    ids = exported(client, site)["instance"]
    assert np.array_equal(ids == ids[west], whole)

    assert np.array_equal(on_screen(client.do("isolate_object"))[:, 3] > 0, whole)
    assert np.array_equal(on_screen(client.do("hide_object"))[:, 3] == 0, whole)
    titles = []
    while client.do("next_doubtful").settle()["selection"]["title"] not in titles:
        titles.append(client.state["selection"]["title"])
    assert len(titles) >= len(houses) > 1
    assert "every object" in client.state["notice"][1]
