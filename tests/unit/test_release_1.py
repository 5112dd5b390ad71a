"""What release 1 offered and what it named things by. release_1.json lists its interface, and never changes."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
import typer

from pipelines.cli import app
from tcam.config.presets import flatten
from tcam.config.settings import Settings
from tcam.index.reader import Index
from tcam.index.schemas import SCHEMAS
from tcam.stages.annotation_config import AnnotationConfig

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
