# The third of each set that is scored only when a piece of work is done. Clips of one scene are on one side, even across
# sets: the CAVIAR lobby, PETS's square, Powell Street, and the DAVIS clips that scenes were made from.
held_out:
  tracking: [CDnet-traffic, ETH-Sunnyday, KITTI-0017, Zebrafish-larvae-01]
  targets:
    - CDnet-fall
    - DTB70-BMX3
    - DTB70-Gull1
    - OTB-Car1
    - OTB-Diving
    - OTB-Woman
    - UAV123-car16
    - UAV123-group2
    - UAV123-wakeboard5
    - UAV123-wakeboard7
    - UAVDT-S1001
    - VOT-traffic
  davis: [bmx-trees, car-turn, cows, dog-gooses, hike, lady-running, rollerblade, soapbox, tennis]
  scenes: [black_bars, highway, interlaced]

# Short clips from the rest, on which the tests hold a floor.
quick:
  tracking: [CDnet-pedestrians, TUD-Stadtmitte, SLEAP-two-flies]
  targets: [CAVIAR-Split, DTB70-Surfing06, UAV123-bike1, UAVDT-S0310]
  davis: [blackswan, dog, motocross-jump]
  scenes: [cars_1fps, insect, walkers_cross]
