"""Installs a plug-in for one test."""

import os
import sys


def install_detector(folder, monkeypatch, code):
    _install("detector", folder, monkeypatch, code)


def install_captioner(folder, monkeypatch, code):
    _install("captioner", folder, monkeypatch, code)


def _install(kind, folder, monkeypatch, code):
    """It is called `mine`, and the processes that the test starts see it too."""
    site = folder / "site-packages"
    (info := site / f"my_{kind}-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: my-{kind}\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[tcam.{kind}s]\nmine = my_{kind}:load\n")
    (site / f"my_{kind}.py").write_text(code)
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    monkeypatch.delitem(sys.modules, f"my_{kind}", raising=False)
