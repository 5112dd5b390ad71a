# The built-in bank. Every subject goes with every motion. docs/banks.md describes the format.

subjects:
  person:
    common:
      person: [man, woman, child, boy, girl, baby, pedestrian, runner, hiker, dancer, cyclist, motorcyclist, skier,
               snowboarder, skater, surfer, swimmer, climber, gymnast, horse rider, football player, tennis player,
               basketball player, golfer, boxer, diver, worker, police officer, firefighter, soldier, musician, cook]
    rare:
      crowd: []
      hand: []
  animal:
    common:
      dog: [puppy]
      cat: [kitten]
      bird: [duck, goose, swan, chicken, pigeon, seagull, crow, eagle, owl, parrot, penguin, flamingo, heron, ostrich,
             peacock, turkey, hummingbird, sparrow, pelican]
      fish: [goldfish, shark, stingray, eel]
      horse: [pony]
      cow: [bull, calf]
      sheep: [lamb]
      goat: []
      pig: []
      deer: [moose, elk]
      bear: [polar bear, panda]
      monkey: [gorilla, chimpanzee, baboon]
      elephant: []
      fox: []
      rabbit: []
      squirrel: []
    rare:
      insect: [bee, butterfly, ant, beetle, dragonfly, moth, grasshopper, caterpillar]
      rodent: [mouse, rat, hamster, beaver]
      reptile: [lizard, snake, turtle, crocodile]
      big cat: [lion, tiger, leopard, cheetah, lynx]
      others: [wolf, coyote, hyena, donkey, zebra, giraffe, camel, llama, antelope, bison, buffalo, rhinoceros,
               hippopotamus, boar, kangaroo, koala, raccoon, badger, otter, hedgehog, meerkat, sloth, seal, dolphin,
               whale, octopus, jellyfish, crab, lobster, frog, spider, snail, worm]
  vehicle:
    common:
      car: [sports car, race car, police car, taxi, jeep, limousine]
      van: [ambulance, camper van]
      truck: [pickup truck, fire engine, tanker truck, garbage truck, tow truck]
      bus: [school bus]
      motorcycle: [motor scooter, dirt bike]
      bicycle: [mountain bike]
      train: [locomotive, freight train, tram]
      boat: [sailboat, speedboat, ship, ferry, yacht, canoe, kayak, raft, fishing boat]
      airplane: [jet, glider, seaplane]
      helicopter: []
    rare:
      cart: [go-kart, golf cart, shopping cart, carriage, rickshaw]
      others: [kick scooter, skateboard, wheelchair, stroller, tricycle, quad bike, snowmobile, sled, trailer, jet ski,
               submarine, hot-air balloon, airship, rocket, parachute, paraglider, cable car, roller coaster]
  machine:
    common:
      tractor: []
      excavator: []
      forklift: []
      drone: []
    rare:
      robot: [robot arm, robot vacuum]
      others: [bulldozer, tower crane, combine harvester, road roller, cement mixer, snowplough, lawn mower,
               conveyor belt, escalator, elevator, wind turbine, windmill, water wheel, ceiling fan, propeller, gear,
               piston, drill, saw, lathe, sewing machine, washing machine, printer, turntable, ferris wheel, carousel,
               barrier arm, pump]
  thing:
    common:
      ball: [football, basketball, tennis ball, beach ball]
    rare:
      toy: [toy car, doll, teddy bear, spinning top]
      others: [balloon, kite, flag, frisbee, umbrella, bag, suitcase, box, barrel, bucket, bottle, cup, plate, spoon,
               knife, frying pan, book, phone, pen, hammer, broom, hat, shoe, towel, curtain, door, gate, drawer, chair,
               swing, pendulum, clock, wheel, tyre, rope, coin, apple, leaf, bubble, flame, firework, arrow,
               mouse pointer, cartoon character, guitar, wheelbarrow]

scenery: [water, waves, water spray, the sky, clouds, smoke, dust, snow, grass, bushes, trees, a forest, a mountain,
          rocks, sand, dirt, asphalt, a pavement, a floor, a wall, a fence, a building, a bollard, a road sign, a shadow, text, a blur]

# "moving" lists what else the picture may show, so that a verb does not win for lack of rivals.
actions:
  - {text: walking, of: [person], fastest: 2.4, looks: [a person walking, a person hiking, people walking]}
  - {text: running, of: [person], slowest: 1.0, looks: [a person running]}
  - {text: swimming, of: [person], looks: [a person swimming]}
  - {text: riding, of: [person],
     looks: [a person riding a bicycle, a person riding a motorcycle, a person riding a horse]}
  - {text: skating, of: [person], looks: [a person on roller skates, a person skateboarding, a person ice skating]}
  - {text: skiing, of: [person], looks: [a person skiing]}
  - {text: surfing, of: [person], looks: [a person surfing]}
  - {text: moving, of: [person],
     looks: [a person standing, a person sitting, a person dancing, a person jumping, a person climbing,
             a person playing a ball game, a person paragliding, a person snowboarding, a person driving]}
  - {text: riding, of: [cyclist, motorcyclist, horse rider]}
  - {text: flying, of: [bird], looks: [a bird flying]}
  - {text: swimming, of: [bird], looks: [a bird swimming on water]}
  - {text: walking, of: [bird], looks: [a bird walking on the ground]}
  - {text: moving, of: [bird], looks: [a bird perched on a branch]}
  - {text: swimming, of: [fish, dolphin, whale, jellyfish]}
  - {text: flying, of: [insect], looks: [an insect flying]}
  - {text: moving, of: [insect, reptile, spider, snail, worm, crab, lobster, octopus, seal, frog, sloth, kangaroo, rabbit],
     looks: [an insect crawling]}
  - {text: walking, of: [animal], fastest: 1.5, looks: [&afoot an animal on foot, &fast an animal running]}
  - {text: running, of: [animal], slowest: 2.0, looks: [*afoot, *fast]}
  - {text: swimming, of: [animal], looks: [an animal swimming in water]}
  - {text: driving, of: [car, van, truck, bus, motorcycle, tractor, forklift]}
  - {text: flying, of: [airplane, helicopter, drone], looks: [an aircraft flying in the sky]}
  - {text: moving, of: [airplane, helicopter, drone], looks: [an aircraft on the ground]}
  - {text: flying, of: [paraglider, hot-air balloon, airship, kite]}

motions:
  - {text: moving}
  - {text: moving left, direction: left, tells: [across]}
  - {text: moving right, direction: right, tells: [across]}
  - {text: moving up, direction: up, tells: [vertical]}
  - {text: moving down, direction: down, tells: [vertical]}
  - {text: approaching, direction: toward, tells: [depth]}
  - {text: moving away, direction: away, tells: [depth]}
  - {text: moving quickly to the left, direction: left, tells: [across, speed]}
  - {text: moving quickly to the right, direction: right, tells: [across, speed]}
  - {text: moving slowly to the left, direction: left, tells: [across, speed]}
  - {text: moving slowly to the right, direction: right, tells: [across, speed]}
  - {text: moving up and to the left, direction: left, tells: [across, vertical]}
  - {text: moving up and to the right, direction: right, tells: [across, vertical]}
  - {text: moving down and to the left, direction: left, tells: [across, vertical]}
  - {text: moving down and to the right, direction: right, tells: [across, vertical]}
  - {text: approaching and moving left, direction: left, tells: [across, depth]}
  - {text: approaching and moving right, direction: right, tells: [across, depth]}
  - {text: moving away to the left, direction: left, tells: [across, depth]}
  - {text: moving away to the right, direction: right, tells: [across, depth]}
  # Seen from above, driving up or down the picture leaves the same tracks as rising or falling.
  - {text: rising, direction: up, tells: [vertical, flight],
     worded_for: {car: &up moving up, van: *up, truck: *up, bus: *up, train: *up, boat: *up, tractor: *up}}
  - {text: falling, direction: down, tells: [vertical, flight],
     worded_for: {car: &down moving down, van: *down, truck: *down, bus: *down, train: *down, boat: *down, tractor: *down}}
  - {text: turning, tells: [shape]}
  - {text: turning back to the left, direction: left, tells: [across, shape]}
  - {text: turning back to the right, direction: right, tells: [across, shape]}
  - {text: circling, tells: [shape]}
  - {text: zigzagging, tells: [shape]}
  - {text: moving back and forth, tells: [shape]}
  - {text: moving on the spot, tells: [shape]}
  - {text: spinning, tells: [shape]}
  - {text: jumping, tells: [flight]}
  - {text: bouncing, tells: [flight]}
  - {text: starting to move, tells: [pace]}
  - {text: stopping, tells: [pace]}
  - {text: pausing and moving on, tells: [pace]}
  - {text: speeding up, tells: [pace]}
  - {text: slowing down, tells: [pace]}
