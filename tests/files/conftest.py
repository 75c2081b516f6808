import logging

import pytest


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own_with_notes_on(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO, "fewpoint")


@pytest.fixture
def small_chunks(monkeypatch):
    """Make a scan of a few hundred points stream as a large one does."""
    monkeypatch.setattr("fewpoint.io.scan.CHUNK", 64)
    monkeypatch.setattr("fewpoint.io.formats.las.reader.CHUNK", 64)
