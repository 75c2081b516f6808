"""How well review, one class, --change, a saved model's further clicks, and the terrain do on real scans.

FEWPOINT_DATA=... python benchmarks/deliverables.py [review] [one-class] [change] [more-clicks] [terrain]
"""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rasterio
from scipy.interpolate import LinearNDInterpolator
from scipy.spatial import KDTree

import fewpoint

PATCH, WRONG = 300, 0.05


def read(name):
    """A scan without its truth, and the truth."""
    path = name if "/" in name else f"{name}/train/{name}"
    cloud = fewpoint.read(Path(os.environ["FEWPOINT_DATA"], f"{path}.laz"))
    cloud.fields.pop("instance", None)
    return cloud, cloud.fields.pop("classification")


def classified(cloud, classes):
    return fewpoint.Cloud(cloud.xyz, cloud.fields | {"classification": classes})


def iou(found, true):
    return 100 * (found & true).sum() / (found | true).sum()


def spoilt(xyz, truth, rng):
    """The truth, with patches of one class each given another."""
    classes, tree, codes = truth.copy(), KDTree(xyz), np.unique(truth[truth > 0])
    while np.mean(classes != truth) < WRONG:
        centre = rng.choice(np.flatnonzero(truth))
        near = tree.query(xyz[centre], 5 * PATCH)[1]
        classes[near[truth[near] == truth[centre]][:PATCH]] = rng.choice(codes[codes != truth[centre]])
    return classes


def easy_points(xyz, truth):
    """For each class, the three tenths of its points that lie farthest from its border."""
    near = KDTree(xyz).query(xyz, 9)[1][:, 1:]
    inside = (truth[near] == truth[:, None]).mean(1)
    for _ in range(3):
        inside = inside[near].mean(1)
    own = {code: np.flatnonzero(truth == code) for code in np.unique(truth).tolist()}
    return {code: rows[inside[rows] >= np.quantile(inside[rows], 0.7)] for code, rows in own.items()}


def from_five_clicks(session, xyz, code):
    """The classes that each of five draws among these points gives."""
    for seed in range(10, 15):
        session.remove(session.labels.scans[0].index)
        clicks = np.random.default_rng(seed).choice(len(xyz), 5, replace=False)
        session.add(fewpoint.Clicks(xyz[clicks], [code] * 5))
        yield session.predict().classes


def review():
    for name in ("town", "hillside", "street", "powerline", "campus", "drives/test/seq08-0"):
        cloud, truth = read(name)
        given = spoilt(cloud.xyz, truth, np.random.default_rng(2))
        found, wrong = fewpoint.review(classified(cloud, given)), given != truth
        classes, known = found.prediction.classes, truth > 0
        worst = max(np.mean(classes[~wrong & (truth == code)] != code) for code in np.unique(truth))
        print(
            f"{name}: mended {np.mean((classes == truth)[wrong]):.1%} of the wrong points, changed "
            f"{np.mean((classes != truth)[~wrong]):.2%} of the right ones ({worst:.0%} in one class); "
            "accuracy from "
            f"{np.mean(~wrong[known]):.1%} to {np.mean((classes == truth)[known]):.1%}; "
            f"{np.mean([wrong[place.index] for place in found.places[:50]]):.0%} of 50 places are planted"
        )


def one_class():
    tasks = {
        "street": (10, 50, 70, 40),
        "drives/train/seq07-0": (10,),
        "drives/test/seq08-0": (10,),
        "drives/train/seq03-0": (10,),
        "drives/train/seq06-0": (10,),
        "town": (2, 5, 6),
        "hillside": (2, 5, 6),
        "campus": (4, 5, 6),
    }
    for name, codes in tasks.items():
        cloud, truth = read(name)
        session, easy = fewpoint.Session(cloud), easy_points(cloud.xyz, truth)
        for code in (code for code in codes if code in easy):
            found = from_five_clicks(session, cloud.xyz[easy[code]], code)
            scores = [iou(classes[truth > 0] == code, truth[truth > 0] == code) for classes in found]
            print(f"{name}, class {code}: IoU {np.mean(scores):.1f}, at worst {min(scores):.1f}")


def change():
    """The buildings are put in class 1, and found again from five clicks."""
    cloud, truth = read("town")
    given, easy = np.where(truth == 6, 1, truth).astype(np.uint8), easy_points(cloud.xyz, truth)[6]
    session, scores, others = fewpoint.Session(classified(cloud, given), change=[1]), [], 0
    for classes in from_five_clicks(session, cloud.xyz[easy], 6):
        scores.append(iou(classes == 6, truth == 6))
        others += np.count_nonzero((classes != given) & ((given != 1) | (classes != 6)))
    print(f"town: IoU {np.mean(scores):.1f}, at worst {min(scores):.1f}; {others} other points altered")


def more_clicks():
    """A model of 200 clicks on one scan, then on another with rounds of four clicks on its mistakes."""
    for home, away in (("hillside", "town"), ("town", "hillside"), ("street", "drives/test/seq08-0")):
        (first, known), (second, truth), rng = read(home), read(away), np.random.default_rng(0)
        clicks = rng.choice(np.flatnonzero(known), 200, replace=False)
        model = fewpoint.train(first, fewpoint.Clicks(first.xyz[clicks], known[clicks]), fields="none")
        session, accuracies = fewpoint.Session(second, model=model), []
        for _ in range(6):
            wrong = (session.predict().classes != truth) & (truth > 0)
            accuracies.append(f"{1 - wrong.sum() / np.count_nonzero(truth):.1%}")
            clicks = rng.choice(np.flatnonzero(wrong), 4, replace=False)
            session.add(fewpoint.Clicks(second.xyz[clicks], truth[clicks]))
        print(f"{home} to {away}: accuracy", *accuracies)


def terrain():
    """Against Delaunay triangles through every true point of ground or water, under buildings too."""
    for name, code in {
        "town": 2,
        "hillside": 2,
        "woodland": 1,
        "conifers/train/west": 2,
        "powerline": 2,
    }.items():
        cloud, truth = read(name)
        with TemporaryDirectory() as folder:
            fewpoint.segment(cloud, terrain=Path(folder, "dtm.tif"), resolution=1)
            with rasterio.open(Path(folder, "dtm.tif")) as raster:
                ours, transform = raster.read(1, masked=True).filled(np.nan), raster.transform
        rows, columns = np.indices(ours.shape) + 0.5
        ground = cloud.xyz[np.isin(truth, (code, 9))] - (transform.c, transform.f, 0)
        errors = ours - LinearNDInterpolator(ground[:, :2], ground[:, 2])(columns, -rows)
        seen = (
            np.histogram2d(-ground[:, 1], ground[:, 0], [np.arange(side + 1) for side in ours.shape])[0] > 0
        )
        print(
            f"{name}: RMSE {100 * np.sqrt(np.nanmean(errors**2)):.1f} cm, and "
            f"{100 * np.sqrt(np.nanmean(errors[seen] ** 2)):.1f} cm in the cells that have a point of ground"
        )


def main():
    jobs = {job.__name__.replace("_", "-"): job for job in (review, one_class, change, more_clicks, terrain)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"of {', '.join(jobs)}; all by default")
    for name in parser.parse_args().jobs or jobs:
        print(name, flush=True)
        jobs[name]()


if __name__ == "__main__":
    main()
