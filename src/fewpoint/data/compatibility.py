"""Opening scans for a model that was trained on others, and checking that they suit it."""

import logging
from collections.abc import Sequence

from fewpoint.core.errors import FewpointError
from fewpoint.data.channels import FieldSummary, match_intensity
from fewpoint.data.plan import Plan
from fewpoint.data.spacing import spacing_of
from fewpoint.data.store import PointStore
from fewpoint.data.tiling import TiledScene, unit_scale
from fewpoint.io import Scan
from fewpoint.io.fields import match_field

log = logging.getLogger(__name__)

_SPACING_RATIO = 3


def open_scene(plan: Plan, scans: Sequence[Scan], *, keep_classes: bool = False) -> TiledScene:
    """Read scans as one scene."""
    for scan in scans:
        check_fields(plan, scan)
    store = PointStore(scans, [channel.name for channel in plan.channels], keep_classes=keep_classes)
    if len(store.sample):
        for scan, summary in zip(scans, store.summaries, strict=True):
            check_fields(plan, scan, summary)
        match_scales(plan, store.summaries, store.name)
    check_spacing(plan, store)
    return TiledScene(store, plan)


def match_scales(plan: Plan, summaries: Sequence[FieldSummary], name: str) -> None:
    for channel in plan.channels:
        if channel.name == "intensity":
            match_intensity(summaries, channel, name)


def check_spacing(plan: Plan, store: PointStore) -> None:
    spacing = (spacing_of(store, seeds=32) or 0) * unit_scale(store, plan.metres_per_unit)
    if spacing and not 1 / _SPACING_RATIO < spacing / plan.spacing < _SPACING_RATIO:
        log.warning(
            f"The points of {store.name} are {spacing:.3g} apart, but the model was "
            f"trained on a spacing of {plan.spacing:.3g}, so its result may be poor. Check the units, or "
            "train on a scan like it."
        )


def check_fields(plan: Plan, scan: Scan, summary: FieldSummary | None = None) -> None:
    """Refuse a scan that lacks a field of the model's or, by its `summary`, leaves one blank."""
    lacking = [
        name
        for name in (channel.name for channel in plan.channels)
        if not match_field(scan.field_names, name) or (summary and summary.is_blank(name))
    ]
    if lacking:
        others = ",".join(channel.name for channel in plan.channels if channel.name not in lacking)
        raise FewpointError(
            f"{scan.name} has no values for {', '.join(lacking)}, which the model was trained with. "
            f"Train again with --fields {others or 'none'}"
        )
