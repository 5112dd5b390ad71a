"""`tcam.build_index` with a real Ray."""

import subprocess
import sys

import pytest

import tcam
from tcam.datasets.drawn import FPS, film
from tcam.video.writing import write_mp4

from formats.archive import RIGHTWARD
from support.processes import PATIENCE_S

SCRIPT = """
import sys
import tcam

tcam.build_index("car.mp4", "index", settings={"executor": "ray"}, verbose=True)
print("ray" in sys.modules)
"""


@pytest.mark.needs("SigLIP")
@pytest.mark.needs("DETR")
def test_a_script_indexes_on_ray_and_never_imports_it(tmp_path):
    write_mp4(tmp_path / "car.mp4", film([RIGHTWARD], 1), FPS)
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, "script.py"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE_S)
    assert result.stdout == "False\n", result.stderr
    assert "Started a local Ray instance" in result.stderr
    assert list(tcam.open_index(tmp_path / "index").table("entities").label) == ["car"]
