"""Opening scans for a model that was trained on others, and checking that they suit it."""

import logging
from collections.abc import Callable, Sequence

from fewpoint.core.errors import FewpointError
from fewpoint.data.channels import FieldSummary, match_intensity
from fewpoint.data.plan import Plan
from fewpoint.data.spacing import spacing_of
from fewpoint.data.store import PointStore
from fewpoint.data.survey import check_survey
from fewpoint.data.tiling import TiledScene
from fewpoint.io import Scan
from fewpoint.io.fields import match_field

log = logging.getLogger(__name__)

_SPACING_RATIO = 3


def open_scene(
    plan: Plan,
    scans: Sequence[Scan],
    *,
    keep_classes: bool = False,
    on_error: Callable[[Scan, FewpointError], None] | None = None,
) -> TiledScene:
    """Read one scan, or the tiles of one survey. With `on_error`, a scan that cannot be used is left out."""
    usable, names = [], [channel.name for channel in plan.channels]
    for scan in scans:
        try:
            _refuse_lacking(plan, scan, [name for name in names if not match_field(scan.field_names, name)])
            usable.append(scan)
        except FewpointError as error:
            if on_error is None:
                raise
            on_error(scan, error)

    def vet(scan: Scan, summary: FieldSummary) -> None:
        _refuse_lacking(plan, scan, list(filter(summary.is_blank, names)))

    store = PointStore(usable, names, keep_classes=keep_classes, vet=vet, on_error=on_error)
    check_survey(store)
    for channel in plan.channels:
        if channel.name == "intensity" and len(store.sample):
            match_intensity(store.summaries, channel, store.name)
    scene, spacing = TiledScene(store, plan), spacing_of(store, seeds=32)
    if spacing and not 1 / _SPACING_RATIO < spacing * scene.scale / plan.spacing < _SPACING_RATIO:
        log.warning(
            f"The points of {store.name} are {spacing * scene.scale:.3g} apart, but the model was "
            f"trained on a spacing of {plan.spacing:.3g}, so its result may be poor. Check the units, or "
            "train on a scan like it."
        )
    return scene


def _refuse_lacking(plan: Plan, scan: Scan, lacking: Sequence[str]) -> None:
    if lacking:
        others = ",".join(channel.name for channel in plan.channels if channel.name not in lacking)
        raise FewpointError(
            f"{scan.name} has no values for {', '.join(lacking)}, which the model was trained with. "
            f"Train again with --fields {others or 'none'}"
        )
