"""The files of a labelling run."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Self

from fewpoint.core.errors import FewpointError
from fewpoint.io import Scan, check_outputs, output_paths
from fewpoint.io.outputs import check_places


@dataclass(frozen=True)
class Files:
    scan: Path
    clicks: Path
    result: Path
    model: Path
    overwrite: bool = False

    @classmethod
    def beside(
        cls,
        scan: Path,
        *,
        clicks: Path | None,
        result: Path | None,
        model: Path | None,
        overwrite: bool = False,
    ) -> Self:
        """Name those not given after the scan. An export gets names that replace no earlier file."""
        suffix = output_paths([scan], ".")[0].suffix
        tags = (f"-{number}" * (number > 1) for number in count(1))
        pairs = (
            [scan.parent / f"{scan.stem}-classified{tag}{end}" for end in (suffix, ".model")] for tag in tags
        )
        free = next(pair for pair in pairs if not any(path.exists() for path in pair))
        clicks = clicks or scan.parent / f"{scan.stem}-clicks.csv"
        return cls(scan, clicks, result or free[0], model or free[1], overwrite)

    def check(self, scan: Scan) -> None:
        """Refuse now what would fail only after the clicking."""
        if self.clicks.suffix.lower() not in (".csv", ".txt"):
            raise FewpointError(
                f"Clicks cannot be saved in {self.clicks}. Give --labels a name ending in .csv."
            )
        check_places([self.result, self.model, self.clicks], [self.scan])
        check_outputs([(self.result, scan), (self.model, "model")], [], overwrite=self.overwrite)
