"""The options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fewpoint.core.errors import FewpointError
from fewpoint.core.settings import SelfPrediction, Settings, listed

if TYPE_CHECKING:
    from fewpoint.core.labels import Labels
    from fewpoint.io import Scan
    from fewpoint.products.deliverables import Deliverables

_LABELS, _RESULT, _OBJECTS, _TRAINING = "Labels", "Result", "Objects", "Training"
_GIS = "For a GIS"
_RESEARCH = "Research: other backbones, and the papers' switches"


def _option(help: str, panel: str | None = None, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, show_default=False, **more)


def extra_output(help: str) -> Any:
    return _option(help, _RESULT, metavar="FILE")


Scans = Annotated[list[Path], typer.Argument(help="Scans, or folders of them.", show_default=False)]
Tiles = Annotated[bool, _option("The scans are parts of one survey, and share context.", None, "--tiles")]
Up = Annotated[
    str | None,
    _option(
        "The axis that points up, such as y or -y. Default: z, unless it plainly is not.", metavar="AXIS"
    ),
]
Device = Annotated[str, _option("auto, cpu, or a GPU such as cuda:0.")]
Overwrite = Annotated[
    bool, _option("Replace files that are not fewpoint's own unedited output.", None, "--overwrite")
]

LabelFiles = Annotated[
    list[str] | None,
    _option("Clicks, shapes or a cut-out cloud. Repeatable.", _LABELS, "--labels", metavar="[CLASS=]FILE"),
]
Audit = Annotated[Path | None, _option("Answers to suggest --audit, to measure the accuracy by.", _LABELS)]
LabelField = Annotated[str | None, _option("The scan's own field of classes.", _LABELS, metavar="NAME")]
InstanceField = Annotated[str | None, _option("The scan's own field of object ids.", _LABELS, metavar="NAME")]
Unlabelled = Annotated[
    list[float] | None, _option("The field's value for no label. Repeatable.", _LABELS, metavar="VALUE")
]

KeepClasses = Annotated[
    str | None, _option("Leave points that have these classes as they are.", _RESULT, metavar="2,7")
]
Change = Annotated[
    str | None,
    _option(
        "Change only points that now have these classes, and only to a clicked one.", _RESULT, metavar="1"
    ),
]
Report = Annotated[Path | None, extra_output("Write an HTML page with pictures of the result.")]
SaveModel = Annotated[Path | None, extra_output("Write the model, to predict other scans with.")]
MinConfidence = Annotated[
    float, _option("Leave points that are less sure than this unclassified.", _RESULT, metavar="0..1")
]

TerrainFile = Annotated[
    Path | None, _option("Write the ground's elevation, as GeoTIFF.", _GIS, metavar="FILE")
]
CanopyFile = Annotated[Path | None, _option("Write the canopy's height, as GeoTIFF.", _GIS, metavar="FILE")]
Height = Annotated[bool, _option("Add the field 'height', above the ground.", _GIS, "--height")]
TableFile = Annotated[
    Path | None,
    _option(
        "Write a row for each object: .csv, or with outlines .gpkg, .geojson or .shp.", _GIS, metavar="FILE"
    ),
]
Resolution = Annotated[
    float | None,
    _option("The side of a raster's cells, in the scan's unit. Default: 1 m.", _GIS, metavar="SIZE"),
]
GroundClasses = Annotated[
    str | None,
    _option("The classes that make the terrain. Default: ground, water and road.", _GIS, metavar="CLASS,..."),
]

Objects = Annotated[str | None, _option("The classes to split into objects.", _OBJECTS, metavar="CLASS,...")]
SelfPredictions = Annotated[
    list[str] | None,
    _option(
        "joint, instance, semantic or none; or weight=, groups=, alpha=, both_directions= or balanced=. "
        "Repeatable.",
        _RESEARCH,
        "--self-prediction",
        metavar="SETTING",
    ),
]

Fields = Annotated[
    str | None,
    _option("The fields to learn from, or none. Default: colour, intensity and returns.", _TRAINING),
]
Seed = Annotated[int, _option("The same seed gives the same result.", _TRAINING)]
Backbone = Annotated[
    str | None,
    _option(
        "moments, pointnet, pointnet++, dgcnn or pointnext. mixing is moments, fine-tuned on your objects.",
        _RESEARCH,
        metavar="NAME",
    ),
]
Width = Annotated[int | None, _option("The width of one of the papers' backbones.", _RESEARCH)]
Blocks = Annotated[
    str | None, _option("The depth of each of PointNeXt's stages.", _RESEARCH, metavar="1,3,5,3,3")
]
Epochs = Annotated[int | None, _option("How long to train. By default the backbone decides.", _TRAINING)]
Encoder = Annotated[bool | None, _option("The pretrained encoder, which is on by default.", _RESEARCH)]
Lads = Annotated[bool, _option("Label-aware downsampling, which is on by default.", _RESEARCH)]
MdeAt = Annotated[bool, _option("The MDE-AT loss, which is on by default.", _RESEARCH)]


def labels_of(options: dict[str, Any], scans: list["Scan"], *, optional: bool = False) -> "Labels":
    """The labels that a command's options name."""
    from fewpoint.io import read_labels

    return read_labels(
        scans,
        options["labels"],
        label_field=options["label_field"],
        instance_field=options["instance_field"],
        unlabelled=options["unlabelled"] or None,
        change=options.get("change"),
        for_training=not optional or bool(options["labels"]) or options["label_field"] is not None,
    )


def deliverables_of(options: dict[str, Any]) -> "Deliverables":
    from fewpoint.products.deliverables import Deliverables

    return Deliverables.split(options)[0]


def settings_of(options: dict[str, Any]) -> Settings:
    """The settings among a command's options, as they were typed."""
    chosen = {name: value for name, value in options.items() if name in Settings.__dataclass_fields__}
    if blocks := listed(chosen["blocks"]):
        if not all(map(str.isdecimal, blocks)):
            raise FewpointError(f"--blocks is '{options['blocks']}', but must be numbers such as 1,3,5,3,3.")
        chosen["blocks"] = tuple(map(int, blocks))
    chosen["self_prediction"] = _self_prediction(given) if (given := options["self_prediction"]) else None
    return Settings(**chosen)


def _self_prediction(given: list[str]) -> SelfPrediction:
    chosen: dict[str, Any] = {}
    for item in given:
        name, _, text = item.rpartition("=")
        name = name.replace("-", "_") or "variant"
        try:
            kind = type(getattr(SelfPrediction(), name))
            chosen[name] = {"true": True, "false": False}[text.lower()] if kind is bool else kind(text)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise FewpointError(
                f"--self-prediction {item} is not understood. Give a variant, or one of weight=0.8, "
                "groups=8, alpha=0.99, both_directions=true and balanced=true."
            ) from None
    return SelfPrediction(**chosen)
