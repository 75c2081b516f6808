import os
from pathlib import Path
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of real scans."""
    if not os.environ.get("FEWPOINT_DATA"):
        pytest.skip("FEWPOINT_DATA does not name a folder of real scans")
    return Path(os.environ["FEWPOINT_DATA"]).resolve()


@pytest.fixture(scope="session")
def suburb():
    """A simulated scan several top-level cells wide, its clicks, and a model that splits buildings."""
    import fewpoint
    from fewpoint.simulation import BUILDING, simulate_clicks, simulate_scan

    cloud = simulate_scan(seed=2, size=90, density=10)
    picks = simulate_clicks(cloud, per_class=25)
    truth = cloud.fields["classification"]
    scan = fewpoint.Cloud(cloud.xyz.round(3), {"intensity": cloud.fields["intensity"]})
    clicks = fewpoint.Clicks(scan.xyz[picks], truth[picks])
    model = fewpoint.train(scan, clicks, objects=[BUILDING])
    return SimpleNamespace(
        scan=scan, truth=truth, picks=picks, clicks=clicks, model=model, whole=model.predict(scan)
    )
