"""Scans and labels, in and out of the files that users bring."""

from fewpoint.io.frame import Frame, metric_frame
from fewpoint.io.labels import LabelsLike, label_paths, read_labels
from fewpoint.io.labels.clicks import read_clicks, write_clicks
from fewpoint.io.labels.marks import Clicks
from fewpoint.io.outputs import check_output, check_outputs, is_model, output_paths
from fewpoint.io.provenance import recording
from fewpoint.io.saving import atomic, finishing_all, write_csv
from fewpoint.io.scan import (
    Scan,
    ScanLike,
    find_field,
    open_scan,
    open_scans,
    read,
    scan_paths,
    write,
)
from fewpoint.io.source import CHUNK

__all__ = [
    "CHUNK",
    "Clicks",
    "Frame",
    "LabelsLike",
    "Scan",
    "ScanLike",
    "atomic",
    "check_output",
    "check_outputs",
    "find_field",
    "finishing_all",
    "is_model",
    "label_paths",
    "metric_frame",
    "open_scan",
    "open_scans",
    "output_paths",
    "read",
    "read_clicks",
    "read_labels",
    "recording",
    "scan_paths",
    "write",
    "write_clicks",
    "write_csv",
]
