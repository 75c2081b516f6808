import pytest
from recipes import downloads


@pytest.fixture(scope="session")
def download(tmp_path_factory):
    """A folder with a folder for each data set."""
    root = tmp_path_factory.mktemp("downloads")
    downloads.s3dis(root / "s3dis")
    downloads.scannet(root / "scannet")
    downloads.semantickitti(root / "semantickitti")
    downloads.shapenet(root / "shapenet", normals=True)
    downloads.shapenet(root / "shapenet-points", normals=False)
    return root
