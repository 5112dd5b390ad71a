# The lines and zones that the queries name.
PETS09-S2L1:
  zones:
    lawn: [0, 0.5, 0.55, 0.72, 0.9, 1, 0, 1]
    lamp post: [0.48, 0.35, 0.64, 0.35, 0.64, 0.52, 0.48, 0.52]
motorway:
  lines:
    inbound: [0.02, 0.55, 0.72, 0.55]
highway:
  lines:
    gate: [0, 0.708, 1, 0.708]
  zones:
    verge: [0, 0, 0.4, 0, 0, 0.5]
