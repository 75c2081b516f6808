"""The points most worth labelling next, and the clicks that look mistaken."""

import os
from pathlib import Path

import numpy as np

from fewpoint.core.errors import FewpointError
from fewpoint.core.labels import ScanLabels
from fewpoint.core.settings import Settings, require
from fewpoint.io import (
    LabelsLike,
    Scan,
    ScanLike,
    check_output,
    label_paths,
    open_scan,
    read_clicks,
    read_labels,
)
from fewpoint.pipeline.cached import CachedRows, unlabelled_world
from fewpoint.pipeline.families import family_of, moments
from fewpoint.pipeline.model import Model, load
from fewpoint.pipeline.opening import open_world
from fewpoint.pipeline.picked import points_at, sample_index, tiles_around
from fewpoint.pipeline.suggest.choice import choose
from fewpoint.pipeline.suggest.mistakes import doubtful_clicks
from fewpoint.pipeline.suggest.result import Doubt, Suggestions
from fewpoint.pipeline.world import World

__all__ = ["Doubt", "Suggestions", "suggest"]

CANDIDATES, _MOST_CLICKS = 40_000, 5000


def suggest(
    model: Model | str | os.PathLike | None,
    scan: ScanLike,
    labels: LabelsLike | None = None,
    output: str | os.PathLike | None = None,
    *,
    count: int = 50,
    seed: int = 0,
    device: str = "auto",
) -> Suggestions:
    """Choose `count` points of a scan to label next. Memory does not grow with the scan.

    Args:
        model: A model or its file. With None, a quick one is learned from `labels` if they hold two classes;
            otherwise the points are a varied first set.
        scan: A file, a `Cloud` or an (N, 3) array.
        labels: The labels so far, in any form that `train` takes.
        output: Where to write the suggestions too, as a clicks file to fill in.
    """
    require(count >= 1, "count", count, "1 or more")
    settings, opened, rng = Settings(seed=seed, device=device), open_scan(scan), np.random.default_rng(seed)
    found = read_labels(opened, labels, for_training=False)
    (known,) = found.scans
    if output is not None:
        model_path = Path(model) if isinstance(model, str | os.PathLike) else None
        check_output(output, [opened.path, model_path, *label_paths(labels)])
        _protect_answers(Path(output), opened, known)
    if isinstance(model, str | os.PathLike):
        model = load(model, device=device)
    world = open_world(model.plan, [opened]) if model else unlabelled_world(opened, settings)

    # Other clicks give another sample, so that one round after another sees more of the scan.
    candidates = sample_index(
        opened.count, max(CANDIDATES, 2 * count), np.random.default_rng([seed, len(known)])
    )
    some = np.sort(rng.permutation(len(known))[:_MOST_CLICKS])
    keys = np.union1d(np.setdiff1d(candidates, known.index), known.index[some])
    encoder = moments.encoder_of(model.network) if model else moments.shipped_encoder(settings)
    cached = CachedRows(world, keys, settings, encoder, views=1)
    clicks = np.searchsorted(keys, known.index[some])
    clicks, codes = clicks[cached.usable[clicks]], known.classes[some][cached.usable[clicks]]
    codes, target = np.unique(codes, return_inverse=True)
    click_names = [found.names[code] for code in codes]

    names, probabilities = click_names, None
    if model:
        names, probabilities = list(model.plan.classes.values()), _probabilities(model, world, keys, cached)
    elif len(codes) > 1:
        probabilities = cached.learn(clicks, target)
    usable = np.flatnonzero(cached.usable)
    choice = choose(
        cached.rows[0, usable],
        None if probabilities is None else probabilities[usable],
        np.isin(usable, clicks),
        count,
        rng,
    )
    chosen, (doubted, instead) = usable[choice.index], doubtful_clicks(cached, clicks, target)

    index = keys[np.r_[chosen, clicks[doubted]]]
    xyz, size = points_at(opened, index).xyz, len(chosen)
    suggestions = Suggestions(
        index=index[:size],
        xyz=xyz[:size],
        guess=[""] * size if probabilities is None else [names[i] for i in probabilities[chosen].argmax(1)],
        confidence=np.full(size, np.nan) if probabilities is None else probabilities[chosen].max(1),
        novel=choice.novel,
        doubts=[
            Doubt(int(point), tuple(place.tolist()), click_names[given], click_names[guess])
            for point, place, given, guess in zip(
                index[size:], xyz[size:], target[doubted], instead, strict=True
            )
        ],
    )
    if output is not None:
        suggestions.write(output)
    return suggestions


def _probabilities(model: Model, world: World, keys: np.ndarray, cached: CachedRows) -> np.ndarray:
    if model.plan.backbone == "moments":
        return cached.predict(model.network)
    family, out = family_of(model.plan.backbone), np.zeros((len(keys), len(model.plan.classes)), np.float32)
    for tile, places in tiles_around(world, keys, family.halo(model.plan)):
        out[places] = family.infer(model.network, model.plan, tile).probabilities
    return out


def _protect_answers(path: Path, scan: Scan, known: ScanLabels) -> None:
    """Refuse to write over suggestions that someone filled in and has not yet copied to the labels."""
    if not path.is_file():
        return
    try:
        answered = any(read_clicks(path).classes)
        answers = read_labels(scan, path if answered else None, for_training=False).scans[0]
    except FewpointError as error:
        raise FewpointError(
            f"{path} may hold answers, so it is not replaced. Choose another name for the output. "
            f"Reading it failed: {error}"
        ) from error
    if not np.isin(answers.index, known.index).all():
        raise FewpointError(
            f"{path} holds answers that are not among the labels, and they would be lost. "
            f"Add --labels {path}, and choose another name for the output."
        )
