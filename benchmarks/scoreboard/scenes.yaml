# What is true of the objects in each scene. The labels are model-labelled.
#   objects    how many objects of each label or category have moved, without riders; `any` counts all. A list gives a range
#   crossings  a line, optionally a label or category, and the crossings in each direction
#   visits     a zone, and the least and the most seconds of each visit to it
black_bars: {objects: {any: 1}}
cars_1fps: &two_cars
  objects: {car: 2}
  crossings: [{line: [0, 0.6, 1, 0.6], up: 1, down: 1}]
clock: &nothing_alive
  objects: {person: 0, vehicle: 0, animal: 0}
cyclist:
  crossings:
    - {line: [0.5, 0.7, 0.8, 0.7], of: bicycle, total: 1}
    - {line: [0.5, 0.7, 0.8, 0.7], of: person, total: 0}
day_night: *nothing_alive
edge_line:
  crossings:
    - {line: [0, 0.05, 1, 0.05], up: 1, down: 1}
    - {line: [0, 0.1, 1, 0.1], up: 1, down: 1}
    - {line: [0, 0.5, 1, 0.5], up: 1, down: 1}
    - {line: [0, 0.95, 1, 0.95], up: 1, down: 1}
far_walkers_4k: {objects: {person: 3}}
floor_reflection:
  crossings: [{line: [0.35, 0, 0.35, 1], of: person, total: 1}]
headlights: {objects: {any: 0}}
highway:
  crossings: [{line: [0, 0.708, 1, 0.708], of: vehicle, down: 27}]
insect: *nothing_alive
interlaced: {objects: {any: 1}}
long_stop:
  objects: {car: 1, any: 1}
  visits: [{zone: [0, 0.5, 1, 0.5, 1, 0.9, 0, 0.9], seconds: [[63, 69]]}]
motorcycle: {objects: {motorcycle: 1, person: 0}}
motorway:
  crossings:
    - {line: [0.02, 0.55, 0.72, 0.55], of: vehicle, down: 61}
    - {line: [0.3, 0.16, 1, 0.68], of: vehicle, total: 0}  # the barrier between the carriageways
recorder: {objects: {any: 2}}
short_17: {objects: {car: 1}}
sideways: {objects: {person: [1, 9], animal: 0}}
size_change: {objects: {any: 2}}
snow_cars: *two_cars
snow_empty: *nothing_alive
walker_pauses:
  visits: [{zone: [0, 0.4, 1, 0.4, 1, 1, 0, 1], seconds: [[4.4, 4.8]]}]
walkers_cross: {objects: {person: 3}}
wind_leaves: *nothing_alive
