import os

import pytest


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    """Only a power cut could tell, and these tests write tens of thousands of files."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
