"""Runs the `tcam` command."""

import json
import subprocess
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from pipelines.cli import main
from pipelines.terminal import console
from tcam.runs import local

from support.processes import BIN, PATIENCE_S


def tcam(*arguments, status=0):
    """In this process, and with no other for workers, so that the imports and the encoder serve every test."""
    out, err, stderr = StringIO(), StringIO(), console.file
    with (
        redirect_stdout(out),
        patch.object(local, "count_workers", return_value=1),
        pytest.raises(SystemExit) as ending,
    ):
        try:
            console.file = err
            main(list(map(str, arguments)))
        finally:
            console.file = stderr
    assert status in (None, ending.value.code), err.getvalue()
    return SimpleNamespace(stdout=out.getvalue(), stderr=err.getvalue(), status=ending.value.code)


def tcam_process(*arguments, status=0, **options):
    command = [BIN / "tcam", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S, **options)
    assert result.returncode == status, result.stderr
    return result


def tcam_json(*arguments):
    return json.loads(tcam(*arguments, "--json").stdout)


def assert_one_clear_line(arguments, status, message):
    """The command is refused, and leaves no folder `I`."""
    result = tcam(*arguments.split(), status=status)
    [line] = [line for line in result.stderr.splitlines() if not line.startswith("Preset")]
    assert message in line
    assert result.stdout == ""
    assert not Path("I").exists()
