"""`predict`: classify many files, of any size, with one model or with none."""

import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from fewpoint.backbones import built_in, infer
from fewpoint.core.built_in import EVERY
from fewpoint.core.errors import FewpointError
from fewpoint.core.settings import listed
from fewpoint.data.measuring import codes_of
from fewpoint.inference.batch import predict_files
from fewpoint.inference.cluster import cluster_crews
from fewpoint.inference.crew import Hire, threads
from fewpoint.inference.job import Job, Outcome
from fewpoint.inference.result import ScanResult
from fewpoint.inference.rules import Rules
from fewpoint.inference.tiles import predict_tile
from fewpoint.inference.workers import local_workers
from fewpoint.io import check_outputs, provenance, scan_paths
from fewpoint.io.in_memory import DataFrame
from fewpoint.io.scan import checked_up
from fewpoint.model import Model, load
from fewpoint.networks.encoder import Encoder
from fewpoint.products.deliverables import Deliverables
from fewpoint.products.delivery import Delivery
from fewpoint.training.devices import pick_device


def predict(
    model: Model | str | os.PathLike | None,
    scans: str | os.PathLike | Iterable[str | os.PathLike],
    folder: str | os.PathLike,
    *,
    tiles: bool = False,
    keep_classes: Collection[int | str] | None = None,
    change: Collection[int | str] | None = None,
    min_confidence: float = 0.0,
    objects: Collection[int | str] | None = None,
    object_tables: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    device: str = "auto",
    up: str | None = None,
    overwrite: bool = False,
    **deliverables: Any,
) -> list[Outcome]:
    """Classify files of any size into `folder`, each under its own name.

    A file that cannot be predicted does not stop the others: look at each outcome's `error`.

    Args:
        model: A model or its file; None for the built-in classes, with sizes that suit each scan.
        scans: Files, or folders of them.
        folder: Where the results go.
        tiles: Whether the files are parts of one survey, which share context and objects.
        keep_classes: Points that already have one of these classes keep it.
        change: Only points that now have one of these classes may change, and only to a clicked class.
        objects: With no model, the built-in classes to split into objects.
        min_confidence: Points whose class is less sure than this, from 0 to 1, are left unclassified.
        object_tables: Whether to write a CSV of objects beside each result; with `tiles`, one `objects.csv`.
        workers: The number of Dask processes to start on this machine.
        scheduler: The address of a running Dask cluster.
        device: Where a model that is given as a file runs, here or on the workers.
        up: As for `train`.
        overwrite: Whether to replace a file that is not fewpoint's own unedited output.
        deliverables: Any of `Deliverables`. Each file covers all the scans, and a raster needs `tiles`.
    """
    given = list(scans) if isinstance(scans, Iterable) and not isinstance(scans, str | DataFrame) else [scans]
    if not given or not all(isinstance(each, str | os.PathLike) for each in given):
        raise FewpointError("predict takes files or folders. For points in memory, use Model.predict.")
    paths = _scans_to_predict(given, Path(folder).resolve())
    model_file = [Path(model)] if isinstance(model, str | os.PathLike) else []
    wanted = Deliverables(**deliverables)
    check_outputs(wanted.files, [*paths, *model_file], overwrite=overwrite)
    if (wanted.terrain or wanted.canopy) and len(paths) > 1 and not tiles:
        raise FewpointError(
            f"One raster cannot hold {len(paths):,} separate scans. If they are parts of one survey, "
            "add --tiles. If not, give one scan at a time."
        )
    here = "cpu" if scheduler else device
    measure = None
    if model is None:
        encoder = Encoder.pretrained().to(pick_device(here))
        split = codes_of(listed(objects) or (), EVERY)
        measure = partial(built_in.plan_for, encoder, split)
        model = Model(replace(built_in.UNMEASURED, object_classes=split), encoder, {})
    elif objects is not None:
        raise FewpointError("A model knows which classes it splits. Leave out --objects, or train with it.")
    else:
        model = model if isinstance(model, Model) else load(model, device=here)
    rules = Rules.of(model.plan.classes, keep_classes, min_confidence, change, model.clicks)
    up = checked_up(up)
    replace(wanted, object_table="objects.csv" if object_tables else wanted.object_table).check(
        model.plan, rules.kept
    )
    options = repr((rules, up, wanted.height, wanted.resolution, wanted.ground_classes))
    job = Job(
        plan=model.plan,
        measure=measure,
        rules=rules,
        recipe=provenance.digest(replace(model, clicks={}, estimate=None).to_bytes(), options),
        write_table=partial(_write_table, wanted) if object_tables else None,
        check=wanted.check_scan,
        up=up,
        overwrite=overwrite,
    )
    folder = Path(folder)
    if scheduler:  # whose workers have working folders of their own
        paths, folder = [path.absolute() for path in paths], folder.absolute()
    with ExitStack() as stack:
        hire: Hire = partial(
            threads, partial(local_workers, partial(predict_tile, partial(infer, model.network)))
        )
        if workers is not None or scheduler is not None:
            hire = stack.enter_context(
                cluster_crews(model.network, device, paths, folder, processes=workers, scheduler=scheduler)
            )
        collector = Delivery(wanted, by_scan=not tiles)
        return predict_files(job, paths, folder, collector, hire, other_inputs=model_file, tiles=tiles)


def _write_table(wanted: Deliverables, results: Sequence[ScanResult], path: Path, **recorded: Any) -> None:
    delivery = Delivery(replace(wanted, object_table=path, terrain=None, canopy=None, height=False))
    delivery.add(results)
    delivery.write(**recorded)


def _scans_to_predict(given: Sequence[str | os.PathLike], folder: Path) -> list[Path]:
    """The scans, less the earlier results that turn up where their `folder` lies inside a given one."""
    paths = scan_paths(given)
    if not any(Path(each).resolve() in folder.parents for each in given):
        return paths
    return [path for path in paths if path.resolve().parent != folder or not provenance.source_of(path)]
