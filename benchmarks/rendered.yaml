# A small network, trained from nothing, with which all tables of the paper can be rebuilt on a laptop:
#     tcam ablate all rendered RUNS --config benchmarks/rendered.yaml
model:
  anchors: 96
  temporal_width: 32
  width: 64
  spatial_layers: 1
  surroundings: false
train:
  start: random
  steps: 500
  learning_rate: 0.003
  reports: 5
