"""The command line, the Ray executor, Ray Train and MLflow. This package is not a public API."""

import os

import tcam  # noqa: F401  (sets PyTorch's environment before any module here imports it)

# Ray, MLflow and the model hub read these as they are imported. Left alone, each reports to an outside host.
_QUIET_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_ENABLE_AUTO_CONNECT": "0",  # or a thread that outlives our Ray starts another, with Ray's defaults
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}
for _name, _value in _QUIET_ENVIRONMENT.items():
    os.environ.setdefault(_name, _value)
if not os.environ.get("RAY_ADDRESS"):
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # binds to loopback, on Linux too
