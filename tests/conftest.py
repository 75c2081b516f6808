import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of real scans."""
    if not os.environ.get("FEWPOINT_DATA"):
        pytest.skip("FEWPOINT_DATA does not name a folder of real scans")
    return Path(os.environ["FEWPOINT_DATA"]).resolve()
