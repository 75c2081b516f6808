"""What the page is told: the whole state as JSON, and the facts about one point. See `web/types.d.ts`."""

from collections import Counter
from functools import lru_cache
from typing import Any

import numpy as np

from fewpoint.ui.class_list import KEYS
from fewpoint.ui.labeller import looks, status
from fewpoint.ui.labeller.actions.display import FIELD
from fewpoint.ui.labeller.objects import ObjectMap
from fewpoint.ui.labeller.painter import MODEL_LOOKS
from fewpoint.ui.labeller.points.extent import Extent
from fewpoint.ui.labeller.points.scan_points import ScanPoints
from fewpoint.ui.labeller.starting_classes import STANDARD
from fewpoint.ui.labeller.workspace import Workspace
from fewpoint.ui.wording import counted, length

Json = dict[str, Any]


def state_of(work: Workspace) -> Json:
    with work.lock:
        display, revision, review = work.painter().display, work.revision, work.review
        objects = work.painter().objects
        own_looks = [name for name in work.looks if not name.startswith(FIELD)]
        fields = [[FIELD + name, name] for name in looks.field_names(work.points)]
        return {
            "version": work.version,
            "scan": _scan(work.points, len(work.points.nodes)),
            "colouring": work.painter_serial,
            "pins": str(hash((revision.classes, revision.labelling, display, objects and objects.serial))),
            "classes": _classes(work),
            "standard": [[code, name] for code, name in STANDARD.items() if code],
            "keys": KEYS,
            "looks": {"model": MODEL_LOOKS, "scan": own_looks, "fields": fields},
            "look": display.look,
            "legend": _legend(work),
            "showsLabels": display.labels,
            "hidesSome": bool(
                display.hidden_classes or display.hidden_values or display.hidden_objects or display.isolated
            ),
            "headroom": _headroom(work),
            "canUndo": bool(work.history.past),
            "canRedo": bool(work.history.future),
            "canKeep": not (revision.can_learn or revision.mends) and bool(work.learner.guesses.version),
            "marking": bool(work.instance),
            "selection": _selection(work),
            "asking": review.kind,
            "question": _question(work),
            "places": len(review.places),
            "audited": work.audited[1] if work.audited[0] == revision.model_inputs else "",
            "focus": work.focus,
            "notice": [work.notice.serial, work.notice.text, work.notice.is_error],
            "prompt": status.prompt(work),
            "saved": status.saved(work),
            "prediction": status.prediction(work),
            "export": status.export(work),
        }


def point_facts(work: Workspace, node: int | None, point: int) -> str:
    """A point's position in the file's coordinates, and what is known of it."""
    index = np.array([point])
    places = (8, 8, 3) if work.points.frame.projection else (3, 3, 3)
    facts = [
        "  ".join(
            f"{a} {v:.{p}f}" for a, v, p in zip("xyz", work.points.stored.take(index)[0], places, strict=True)
        )
    ]
    with work.lock:
        painter, entries, revision = work.painter(), work.entries, work.revision
    if len(label := revision.labels.scans[0].among(index)):
        facts.append(f"labelled {revision.codes[int(label.classes[0])].name}")
    elif node is not None and painter.display.look in MODEL_LOOKS:
        for guess in work.learner.guesses.get([node])[work.points.of_nodes([node])["index"] == point]:
            facts += [
                f"{e.name}, {guess['confidence'] / 255:.0%}" for e in entries if guess["number"] in e.numbers
            ]
    if painter.objects and (instance := painter.objects.id_at(point)):
        facts.append(f"object {instance}")
    if painter.display.look.startswith(FIELD):
        value = painter.scan_look.values(work.points.at(index))[0]
        facts.append(f"{painter.display.look.removeprefix(FIELD)} {painter.scan_look.text(value)}")
    return " · ".join(facts)


@lru_cache(1)
def _scan(points: ScanPoints, nodes: int) -> Json:
    """It grows with the number of `nodes`."""
    extent = Extent.of(points.sample["xyz"])
    return {
        "name": points.scan.name,
        "count": points.scan.count,
        "nodes": nodes,
        "box": extent.box.tolist(),
        "outline": extent.outline.tolist(),
        "yaw": extent.yaw,
        "gap": float(np.median(points.sample["gap"])),
        "datum": float(points.origin[2]),
        "unit": _unit(points),
    }


def _unit(points: ScanPoints) -> str:
    return length(1, points.frame.metres_per_unit).partition(" ")[2] or "units"


def _headroom(work: Workspace) -> tuple[float, str]:
    share = work.display.headroom
    if not work.floor or share >= 1:
        return share, ""
    return share, f"{float(f'{work.floor.height_at(share):.2g}'):g} {_unit(work.points)}"


def _classes(work: Workspace) -> list[Json]:
    labels, shares, listed = Counter[str](), work.learner.guesses.shares, []
    for row in work.revision.labelling:
        labels[row.name] += len(row.points)
    for entry in work.entries:
        own, drawn = entry.own, [shares[number] for number in entry.numbers if number in shares]
        if own or drawn:
            listed.append(
                {
                    "number": entry.numbers[0],
                    "name": entry.name,
                    "meaning": STANDARD.get(int(entry.name), "") if entry.name.isdecimal() else "",
                    "colour": entry.colour,
                    "code": entry.code,
                    "key": own.key if own else "",
                    "listed": bool(own),
                    "chosen": bool(own and own.id == work.chosen),
                    "labels": labels[entry.name] if own else 0,
                    "share": float(sum(drawn)) if drawn else None,
                    "objects": entry.name in work.revision.split,
                    "hidden": not work.display.hidden_classes.isdisjoint(entry.numbers),
                }
            )
    return listed


def _legend(work: Workspace) -> Json:
    painter = work.painter()
    look = painter.display.look
    if look not in MODEL_LOOKS or not painter.guessed:
        return painter.scan_look.legend() | {"hidden": sorted(painter.display.hidden_values)}
    if look == "Confidence":
        return looks.ramp_legend("confidence", ["0", "50%", "100%"])
    if look == "Objects" and painter.objects:
        if count := painter.objects.count:
            return {"note": f"{counted(count, 'object')}. Grey is none."}
        if work.revision.split and not (work.revision.can_learn or work.revision.mends):
            return {"note": "Objects appear once a second class has labels, or you keep the prediction."}
        return {"note": "No objects yet. Tick Objects in a class's menu, or press O and click one."}
    return {}


def _selection(work: Workspace) -> Json | None:
    point, objects = work.display.selected, work.learner.objects
    if point is None:
        return None
    if objects is None or not objects.id_at(point):
        title, facts = "No object here" if objects else "Separating objects…", []
    else:
        number = objects.class_number(point)
        name = next((entry.name for entry in work.entries if number in entry.numbers), "")
        title, facts = f"Object {objects.id_at(point)}: {name}", _measures(work.points, objects, point)
    at = work.points.at(np.array([point]))["xyz"][0].tolist()
    return {"title": title, "facts": facts, "at": at, "isolated": work.display.isolated}


@lru_cache(1)
def _measures(points: ScanPoints, objects: ObjectMap, point: int) -> list[str]:
    members, sure = objects.members(point), objects.outline_confidence(point)
    x, y, z = np.ptp(points.at(members)["xyz"], axis=0)
    size = f"{x:.3g} × {y:.3g} {_unit(points)}, and {z:.3g} {_unit(points)} tall"
    return [counted(len(members), "point"), size, *([] if sure is None else [f"Outline {sure:.0%} sure"])]


def _question(work: Workspace) -> Json | None:
    if not (question := work.review.question):
        return None
    cutout = question.cutout
    height = f"{cutout.height:.{1 if cutout.radius > 5 else 2}f} {_unit(work.points)}"
    return {
        "serial": work.review.serial,
        "title": question.title,
        "note": question.note,
        "height": f"{height} above the lowest points near it",
        "centre": cutout.centre.tolist(),
        "floor": float(cutout.centre[2] - cutout.height),
        "ceiling": cutout.ceiling,
        "radius": cutout.radius,
        "yaw": cutout.yaw,
        "hasPrevious": question.kind == "place" and question.step > 0,
    }
