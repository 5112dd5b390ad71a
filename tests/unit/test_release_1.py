"""What release 1 offered and what it named things by. release_1.json lists its interface, and never changes."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
import typer

from pipelines.cli import app
from tcam.config.presets import Overrides, flatten
from tcam.config.settings import Settings
from tcam.index.reader import Index
from tcam.index.schemas import SCHEMAS
from tcam.stages.annotation_config import AnnotationConfig, choose_annotation

from support.stored import STORED

RELEASED = json.loads(Path(__file__).with_name("release_1.json").read_text())


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_a_command_keeps_its_arguments_in_order_and_its_flags_with_their_defaults(command):
    def spelt(parameter):
        is_flag = parameter.param_type_name == "option"
        name = "/".join([*parameter.opts, *parameter.secondary_opts]) if is_flag else parameter.metavar
        return name if parameter.default in (None, False) else f"{name}={parameter.default}"

    now, then = (
        list(map(spelt, typer.main.get_command(app).commands[command].params)),
        RELEASED["commands"][command].split(),
    )
    assert [word for word in now if word in then] == then


@pytest.mark.parametrize("table", RELEASED["tables"])
def test_a_table_keeps_its_columns_in_order_and_with_their_types(table):
    columns = [f"{column.name}:{column.type}".replace(" ", "") for column in SCHEMAS[table]]
    assert " ".join(columns).startswith(RELEASED["tables"][table])


def test_no_setting_is_gone():
    assert set(RELEASED["settings"].split()) <= flatten(Settings().model_dump()).keys()


def test_the_stored_index_keeps_its_ids():
    config = replace(AnnotationConfig.of(Index(str(STORED / "index"))), method_version=1)
    assert (config.annotation_id, config.movers_id) == ("aec82f0ab0bbe808", "b9496c2d6943cc48")


@pytest.mark.parametrize(
    ("preset", "ids"),
    [
        ("light", ("aec82f0ab0bbe808", "b9496c2d6943cc48")),
        ("full", ("24cb7af1973eadcc", "8d2b5cbd78f05601")),
        ("paper", ("3a52317c827f2006", "8d2b5cbd78f05601")),
    ],
)
def test_under_its_method_and_bank_a_new_index_gets_the_ids_of_release_1(tmp_path, preset, ids):
    config = choose_annotation(Index(str(tmp_path)), Overrides(preset).over(), None, None, None)
    files = AnnotationConfig.of(Index(str(STORED / "index"))).files  # its bank, and no action model
    assert config.files.model == files.model
    config = replace(config, files=files, method_version=1)
    assert (config.annotation_id, config.movers_id) == ids
