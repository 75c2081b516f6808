"""A trained model, and its file."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field

from torch import nn

from fewpoint.core.cloud import Prediction
from fewpoint.io import ScanLike, check_model_output, check_output, open_scan
from fewpoint.pipeline import model_file
from fewpoint.pipeline.devices import pick_device
from fewpoint.pipeline.estimate import Estimate
from fewpoint.pipeline.opening import open_world
from fewpoint.pipeline.plan import Plan
from fewpoint.pipeline.predict import predict_world
from fewpoint.pipeline.results import Rules


@dataclass(eq=False)
class Model:
    """All that is needed to classify a scan.

    Attributes:
        plan: The classes, and every size that was derived from the training scans.
        network: The trained network, on the device where it runs.
        clicks: The number of labelled points of each class code.
        estimate: The accuracy on held-out clicks, if any were held out.
    """

    plan: Plan
    network: nn.Module = field(repr=False)
    clicks: dict[int, int]
    estimate: Estimate | None = None

    def predict(
        self,
        scan: ScanLike,
        output: str | os.PathLike | None = None,
        *,
        keep_classes: Collection[int | str] = (),
        min_confidence: float = 0.0,
    ) -> Prediction:
        """Classify a file, a `Cloud` or an (N, 3) array.

        Args:
            scan: The points.
            output: Where to write the scan with its classes too, in the format that the extension names.
            keep_classes: Points that already have one of these classes keep it.
            min_confidence: Points whose class is less sure than this, from 0 to 1, are left unclassified.
        """
        opened, rules = open_scan(scan), Rules.of(self.plan.classes, keep_classes, min_confidence)
        if output is not None:
            check_output(output, [], opened)
        (result,) = predict_world(self.network, open_world(self.plan, [opened], rules), rules)
        if output is not None:
            result.write(output)
        return result.prediction()

    def save(self, path: str | os.PathLike) -> None:
        """Write the model as one file, under any name but that of an existing scan or file of labels."""
        check_model_output(path)
        model_file.write(path, self.plan, self.network, self.clicks, self.estimate)


def load(path: str | os.PathLike, *, device: str = "auto") -> Model:
    """Open a model file. That never runs code from it."""
    plan, network, clicks, estimate = model_file.read(path)
    return Model(plan, network.to(pick_device(device)).eval(), clicks, estimate)
