"""Machines unlike the developer's."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch

import fewpoint
from fewpoint.training.devices import pick_device
from fewpoint.ui.console import showing_log


def test_kernels_run_with_nowhere_to_cache_them(tmp_path):
    (blocked := tmp_path / "__pycache__").touch()  # a file stops even the superuser from making folders
    (tmp_path / "script.py").write_text(
        "from fewpoint.geometry.kernels import kernel\n"
        "def double(x):\n    return 2 * x\n"
        "print(kernel(double)(21))"
    )
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert (
        int(subprocess.check_output([sys.executable, tmp_path / "script.py"], env=os.environ | places)) == 42
    )


def test_auto_passes_over_a_gpu_that_does_not_work_and_says_so_once(monkeypatch, capsys):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nmore")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "zeros", no_kernel)
    with showing_log():
        assert pick_device() == pick_device() == torch.device("cpu")
    assert capsys.readouterr().err.count("no kernel image") == 1
    with pytest.raises(fewpoint.FewpointError, match="'cuda' cannot be used"):
        pick_device("cuda")


def test_a_terminal_that_lacks_a_letter_gets_its_escape(tmp_path):
    fewpoint.write(scan := tmp_path / "keř.ply", fewpoint.Cloud(np.random.default_rng(0).random((50, 3))))
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    shown = subprocess.check_output([sys.executable, "-m", "fewpoint", "info", scan], env=environment)
    assert rb"ke\u0159.ply" in shown
