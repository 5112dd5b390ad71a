import json
from dataclasses import asdict, is_dataclass
from importlib import import_module

from tcam.io.storage import digest
from tcam.stages.annotation_config import METHOD_VERSION

PACKAGES = ["tracking.masks", "instances", "instances.detected", "association", "captioning.actions", "captioning"]
MODULES = [*(f"tcam.{name}.config" for name in PACKAGES), "tcam.text.scoring"]
THRESHOLDS = {1: "73e8e6f92fafd8a4", 2: "7e55449a21aebcd8", 3: "7e55449a21aebcd8"}  # by the version of the method


def test_a_change_to_the_thresholds_of_annotation_is_a_new_version_of_the_method():
    found = (value for name in MODULES for value in vars(import_module(name)).values())
    configs = [asdict(value) for value in found if is_dataclass(value) and not isinstance(value, type)]
    values = sorted(str(value) for each in configs for value in each.values())
    assert digest(json.dumps(values).encode()) == THRESHOLDS[METHOD_VERSION]
