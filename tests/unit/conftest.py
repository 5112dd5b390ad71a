from unittest.mock import patch

import pytest


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk():
    """Only a power cut could tell, and these tests write tens of thousands of files."""
    with patch("os.fsync", lambda descriptor: None):  # with `monkeypatch`, a test's own patches would be undone last
        yield
