"""``fewpoint info``."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from fewpoint.io import Scan
    from fewpoint.io.summary import Summary

_MOST_CLASSES = 256


def info(
    file: Annotated[Path, typer.Argument(help="A scan, a folder of scans, or a model.", show_default=False)],
) -> None:
    """Show a scan's points, extent, spacing, CRS, fields and classes, or a model's classes and plan."""
    from fewpoint.io import is_model, open_scan, scan_paths
    from fewpoint.ui import console

    with console.showing_log():
        if is_model(file):
            _show_model(file)
            return
        for path in scan_paths([file]):
            _show_scan(open_scan(path))


def _show_model(path: Path) -> None:
    from fewpoint.model import load
    from fewpoint.ui.console import print_facts, print_model, stdout
    from fewpoint.ui.wording import plan_rows

    model = load(path, device="cpu")
    print_facts(path.name, plan_rows(model.plan), to=stdout)
    print_model(model, to=stdout)


def _show_scan(scan: "Scan") -> None:
    from fewpoint.io.summary import summarise
    from fewpoint.ui.console import print_facts, stdout, table

    summary = summarise(scan)
    print_facts(scan.name, list(_scan_facts(scan, summary)), to=stdout)
    if summary.ranges:
        rows = ([name, *map(_number, span or ("", ""))] for name, span in summary.ranges.items())
        stdout.print("", table(["field", "lowest", "highest"], rows))
    for name, counts in summary.counts.items():
        rows = ([_number(value), f"{n:,}", f"{n / scan.count:.1%}"] for value, n in counts.items())
        if len(counts) <= _MOST_CLASSES:
            stdout.print("", table([name, "points", "share"], rows))


def _scan_facts(scan: "Scan", summary: "Summary") -> Iterator[tuple[str, str]]:
    from fewpoint.data.spacing import spacing_of
    from fewpoint.data.store import PointStore
    from fewpoint.io.crs import read_crs, recover_crs, title

    yield "points", f"{scan.count:,}" + f" ({summary.unplaced:,} with no position)" * (summary.unplaced > 0)
    for axis, (low, high) in zip("xyz", summary.extent.T.tolist(), strict=True):
        yield f"extent in {axis}", f"{low:.11g} to {high:.11g} ({high - low:.6g})"
    store = PointStore([scan], [])
    spacing, metres = spacing_of(store), store.metres_per_unit
    if spacing is not None:
        length = f"{spacing * metres:.3g} m" if metres else f"{spacing:.3g}"
        yield "spacing", f"{length} to the fourth neighbour"
    if not scan.crs:
        yield "CRS", "none declared"
    else:
        crs = read_crs(scan.crs) or recover_crs(scan.crs)
        yield "CRS", title(crs) if crs else "declared but not understood"


def _number(value: float | str) -> str:
    return f"{value:.7g}" if isinstance(value, float) else str(value)
