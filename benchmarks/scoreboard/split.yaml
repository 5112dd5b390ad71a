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
  actions:  # by source video, or by actor where a set was filmed in one place
    [clip-70, clip-74, clip-76, clip-78, clip-80, clip-83, clip-92, clip-94, clip-97, clip-98, clip-101, clip-104,
     clip-105, clip-108, clip-110, clip-113, clip-118, clip-121, clip-129, clip-130, clip-131, clip-134, clip-141,
     clip-142, clip-143, clip-146, clip-151, clip-152, clip-153, clip-154, clip-155, clip-159, clip-160, clip-162,
     clip-163, clip-165, clip-167, clip-168, clip-170, clip-172, clip-174, clip-175, clip-176, clip-177, clip-178,
     clip-179, clip-181, clip-187, clip-190, clip-191, clip-194, clip-196, clip-198, clip-199, clip-200, clip-201,
     clip-202, clip-205, clip-206, clip-208, clip-209, clip-211, clip-212, clip-214, clip-217, clip-218, clip-222,
     clip-224, clip-225, clip-227, clip-228, clip-231, clip-232, clip-234, clip-235, clip-241, clip-242, clip-243,
     clip-244, clip-251, clip-254, clip-257, clip-258, clip-259, clip-261, clip-263, clip-264, clip-266, clip-269,
     clip-270, clip-272, clip-273, clip-276, clip-277, clip-281, clip-284, clip-289, clip-292, clip-293, clip-296]

# Short clips from the rest, on which the tests hold a floor.
quick:
  tracking: [CDnet-pedestrians, TUD-Stadtmitte, SLEAP-two-flies]
  targets: [CAVIAR-Split, DTB70-Surfing06, UAV123-bike1, UAVDT-S0310]
  davis: [blackswan, dog, motocross-jump]
  scenes: [cars_1fps, insect, walkers_cross]
  actions: [clip-01, clip-06, clip-73, clip-75, clip-82, clip-86, clip-88, clip-120]
