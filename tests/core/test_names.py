import ast
from collections import Counter
from pathlib import Path

import numpy as np

import fewpoint
from fewpoint.core.classes import assign_codes


def test_no_two_classes_share_a_name():
    modules = (ast.parse(path.read_text("utf-8")) for path in Path(fewpoint.__file__).parent.rglob("*.py"))
    names = Counter(node.name for module in modules for node in module.body if isinstance(node, ast.ClassDef))
    assert names["Session"] == 1
    assert [name for name, count in names.items() if count > 1] == []


def test_a_class_keeps_its_colour_when_another_takes_its_code():
    (before, first), (after, second) = assign_codes(["roof", 2]), assign_codes(["roof", 2, "car"])
    assert before["roof"] == after["car"]
    assert np.array_equal(first.palette()[before["roof"]], second.palette()[after["roof"]])
