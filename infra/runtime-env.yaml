# For a cluster that has Ray 2.61 and lacks TCAM's other dependencies. From the top of a clone:
#     ray job submit --runtime-env infra/runtime-env.yaml -- jobs/train.py mevis:s3://data/mevis s3://runs/one
# For the `full` and `paper` presets, write tcam[cotracker] below. CoTracker3 is for non-commercial use only.
working_dir: .
pip:
  - tcam @ file://${RAY_RUNTIME_ENV_CREATE_WORKING_DIR}
config:
  setup_timeout_seconds: 1800  # PyTorch is several GB
