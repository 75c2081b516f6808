"""`predict`: classify many files, of any size, with one model or with none."""

import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from fewpoint.backbones import built_in, infer
from fewpoint.core.built_in import EVERY
from fewpoint.core.errors import FewpointError
from fewpoint.data.compatibility import open_scene
from fewpoint.data.plan import Plan
from fewpoint.geometry.features import LEVELS
from fewpoint.inference.batch import Job, Outcome, predict_files
from fewpoint.inference.cluster import cluster_workers
from fewpoint.inference.stored import Rules
from fewpoint.inference.tiles import predict_tile
from fewpoint.inference.workers import local_workers
from fewpoint.io import provenance, scan_paths
from fewpoint.io.scan import checked_up
from fewpoint.model import Model, load
from fewpoint.networks.encoder import Encoder
from fewpoint.products.object_table import require_objects, write_object_table
from fewpoint.training.devices import pick_device


def predict(
    model: Model | str | os.PathLike | None,
    scans: str | os.PathLike | Iterable[str | os.PathLike],
    folder: str | os.PathLike,
    *,
    tiles: bool = False,
    keep_classes: Collection[int | str] | None = None,
    min_confidence: float = 0.0,
    object_tables: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    device: str = "auto",
    up: str | None = None,
    overwrite: bool = False,
) -> list[Outcome]:
    """Classify files of any size into `folder`, each under its own name.

    A file that cannot be predicted does not stop the others: look at each outcome's `error`.

    Args:
        model: A model or its file; None for the built-in classes, with sizes that suit each scan.
        scans: Files, or folders of them.
        folder: Where the results go.
        tiles: Whether the files are parts of one survey, which share context and objects.
        keep_classes: Points that already have one of these classes keep it.
        min_confidence: Points whose class is less sure than this, from 0 to 1, are left unclassified.
        object_tables: Whether to write a CSV of objects beside each result; with `tiles`, one `objects.csv`.
        workers: The number of Dask processes to start on this machine.
        scheduler: The address of a running Dask cluster.
        device: Where a model that is given as a file runs, here or on the workers.
        up: As for `train`.
        overwrite: Whether to replace a file that is not fewpoint's own unedited output.
    """
    given = list(scans) if isinstance(scans, Iterable) and not isinstance(scans, str) else [scans]
    if not given or not all(isinstance(each, str | os.PathLike) for each in given):
        raise FewpointError("predict takes files or folders. For points in memory, use Model.predict.")
    paths = _scans_to_predict(given, Path(folder).resolve())
    model_file = [Path(model)] if isinstance(model, str | os.PathLike) else []
    here = "cpu" if scheduler else device
    if model is None:
        encoder = Encoder.pretrained().to(pick_device(here))
        opener = partial(built_in.open_scene, encoder)
        model = Model(Plan(classes=EVERY, spacing=1, voxel=1, levels=LEVELS), encoder, {})
    else:
        model = model if isinstance(model, Model) else load(model, device=here)
        opener = partial(open_scene, model.plan)
    rules = Rules.of(model.plan.classes, keep_classes, min_confidence)
    up = checked_up(up)
    if object_tables:
        require_objects(model.plan)
    recipe = provenance.digest(replace(model, clicks={}, estimate=None).to_bytes(), repr(rules), repr(up))
    write_table = write_object_table if object_tables else None
    job = Job(opener, bool(model.plan.object_classes), rules, recipe, write_table, up, overwrite)
    with ExitStack() as stack:
        cluster = None
        if workers is not None or scheduler is not None:
            cluster = stack.enter_context(
                cluster_workers(model.network, device, processes=workers, scheduler=scheduler)
            )
        predict_one = partial(predict_tile, partial(infer, model.network))
        return predict_files(
            job,
            paths,
            Path(folder),
            lambda jobs: nullcontext(cluster) if cluster else local_workers(predict_one, jobs),
            other_inputs=model_file,
            tiles=tiles,
        )


def _scans_to_predict(given: Sequence[str | os.PathLike], folder: Path) -> list[Path]:
    """The scans, less the earlier results that turn up where their `folder` lies inside a given one."""
    paths = scan_paths(given)
    if not any(Path(each).resolve() in folder.parents for each in given):
        return paths
    return [path for path in paths if path.resolve().parent != folder or not provenance.source_of(path)]
