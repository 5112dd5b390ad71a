"""Installs a detector's plug-in for one test."""

import os
import sys


def install_detector(folder, monkeypatch, code):
    """It is called `mine`, and the processes that the test starts see it too."""
    site = folder / "site-packages"
    (site / "my_detector-1.dist-info").mkdir(parents=True)
    (site / "my_detector-1.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: my-detector\nVersion: 1\n")
    (site / "my_detector-1.dist-info/entry_points.txt").write_text("[tcam.detectors]\nmine = my_detector:load\n")
    (site / "my_detector.py").write_text(code)
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    monkeypatch.delitem(sys.modules, "my_detector", raising=False)
