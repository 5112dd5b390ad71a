# The clips have no clock, so these made-up times stand in for one. All other clips start at noon on 1 March 2026.
PETS09-S2L1: 2026-03-02 08:00:00
SF-Powell-Street: 2026-03-02 18:00:00
TUD-Stadtmitte: 2026-03-03 22:30:00
motorway: 2026-03-02 08:00:00
walker_pauses: 2026-03-07 18:00:00
KITTI-0017: 2026-03-04 07:30:00
CDnet-traffic: 2026-03-04 17:00:00
highway: 2026-03-05 09:00:00
