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
      van: [minibus, ambulance, camper van]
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

clothes: [coat, jacket, shirt, t-shirt, sweater, dress, suit, vest]
carried: [backpack, bag, suitcase, umbrella]

# "moving" is never said. It lists what else the picture may show, so that no action wins for lack of rivals.
actions:
  # What a person's tracks show even where the picture does not.
  - {text: moving, of: [person], common: true, body: [still, other], fastest: 0.8,
     looks: [a person standing, a person sitting, a person talking, a person lying down]}
  - {text: walking, of: [person], common: true, body: [walk], fastest: 2.3, also: [strolling, hiking],
     looks: [a person walking, a person hiking, people walking]}
  - {text: running, of: [person], common: true, body: [run], also: [jogging, sprinting], looks: [a person running]}
  - {text: jumping, of: [person], common: true, body: [jump], also: [hopping, leaping]}
  - {text: bending down, of: [person], common: true, body: [bend], also: [stooping, picking up, crouching],
     looks: [a person bending down, a person picking something up]}
  - {text: sitting down, of: [person], common: true, body: [sit], longest_s: 3,
     looks: &chair [a person sitting down, a person standing up]}
  - {text: standing up, of: [person], common: true, body: [stand up], longest_s: 3, also: [getting up, rising],
     looks: *chair}
  - {text: falling, of: [person], common: true, body: [fall], longest_s: 3, also: [collapsing, tripping],
     looks: [a person falling, a person lying on the floor]}
  - {text: waving, of: [person], common: true, body: [wave]}
  - {text: clapping, of: [person], common: true, body: [clap], also: [applauding]}
  - {text: kicking, of: [person], common: true, body: [kick], looks: [a person kicking, a person kicking a ball]}
  - {text: throwing, of: [person], common: true, body: [throw], also: [pitching, tossing]}
  - {text: punching, of: [person], common: true, body: [punch], also: [fighting, boxing, hitting someone]}

  # Other ways in which people get about.
  - {text: riding, of: [person], also: [cycling],
     looks: [a person riding a bicycle, a person riding a motorcycle, a person riding a horse]}
  - {text: riding, of: [cyclist, motorcyclist, horse rider], also: [cycling]}
  - {text: swimming, of: [person], looks: [a person swimming]}
  - {text: skating, of: [person], also: [skateboarding, rollerblading],
     looks: [a person on roller skates, a person skateboarding, a person ice skating]}
  - {text: skiing, of: [person], looks: [a person skiing]}
  - {text: snowboarding, of: [person], looks: [a person snowboarding]}
  - {text: surfing, of: [person], also: [kitesurfing], looks: [a person surfing, a person kitesurfing]}
  - {text: paragliding, of: [person], looks: [a person paragliding]}
  - {text: rowing, of: [person], also: [paddling], looks: [a person rowing a boat]}
  - {text: crawling, of: [person], looks: [a person crawling]}
  - {text: climbing stairs, of: [person], body: [walk, run, other]}
  - {text: driving a car, of: [person], body: [still, other]}

  # Sport.
  - {text: climbing a wall, of: [person], looks: [a person rock climbing]}
  - {text: diving, of: [person], looks: [a person diving into water]}
  - {text: dancing, of: [person], looks: [a person dancing, a person breakdancing]}
  - {text: wrestling, of: [person], also: [fighting], looks: [two people wrestling, two people doing judo]}
  - {text: fighting, of: [person], looks: [people fighting]}
  - {text: fencing, of: [person]}
  - {text: catching a ball, of: [person]}
  - {text: dribbling a basketball, of: [person], also: [playing basketball]}
  - {text: shooting a basketball, of: [person], also: [playing basketball]}
  - {text: playing football, of: [person], body: [walk, run, other], also: [playing soccer]}
  - {text: playing tennis, of: [person]}
  - {text: playing table tennis, of: [person]}
  - {text: playing volleyball, of: [person]}
  - {text: playing hockey, of: [person]}
  - {text: playing golf, of: [person], also: [golfing, swinging a golf club]}
  - {text: swinging a bat, of: [person], also: [playing baseball, batting], looks: [a person swinging a baseball bat]}
  - {text: bowling, of: [person]}
  - {text: shooting a bow, of: [person]}
  - {text: shooting a gun, of: [person]}
  - {text: lifting weights, of: [person]}
  - {text: doing push-ups, of: [person]}
  - {text: doing pull-ups, of: [person]}
  - {text: doing sit-ups, of: [person]}
  - {text: doing squats, of: [person], body: [bend, sit, stand up]}
  - {text: doing yoga, of: [person]}
  - {text: doing a cartwheel, of: [person]}
  - {text: doing a somersault, of: [person], also: [flipping]}
  - {text: skipping rope, of: [person], body: [jump], also: [jumping rope]}
  - {text: stretching, of: [person]}
  - {text: juggling, of: [person]}
  - {text: swinging, of: [person], looks: [a person on a swing]}
  - {text: fishing, of: [person]}

  # Work.
  - {text: pushing something, of: [person], body: [walk, run, other],
     looks: [a person pushing something, a person pushing a cart]}
  - {text: pulling something, of: [person], body: [walk, other], also: [dragging]}
  - {text: carrying a box, of: [person], body: [walk]}
  - {text: lifting a box, of: [person], body: [bend, stand up, other]}
  - {text: digging, of: [person], also: [shovelling]}
  - {text: hammering, of: [person]}
  - {text: sawing wood, of: [person]}
  - {text: drilling, of: [person]}
  - {text: welding, of: [person]}
  - {text: painting a wall, of: [person]}
  - {text: chopping wood, of: [person]}
  - {text: mowing the lawn, of: [person]}
  - {text: raking leaves, of: [person]}
  - {text: sweeping, of: [person]}
  - {text: mopping the floor, of: [person]}
  - {text: climbing a ladder, of: [person]}
  - {text: repairing a car, of: [person]}
  - {text: typing, of: [person]}
  - {text: writing, of: [person]}
  - {text: pointing, of: [person], body: [other, wave, punch]}

  # At home, and with others.
  - {text: eating, of: [person]}
  - {text: drinking, of: [person]}
  - {text: smoking, of: [person]}
  - {text: pouring a drink, of: [person]}
  - {text: cooking, of: [person]}
  - {text: cutting food, of: [person], also: [chopping]}
  - {text: washing dishes, of: [person]}
  - {text: washing hands, of: [person]}
  - {text: ironing, of: [person]}
  - {text: vacuuming, of: [person]}
  - {text: folding clothes, of: [person]}
  - {text: brushing hair, of: [person], also: [combing hair]}
  - {text: brushing teeth, of: [person]}
  - {text: shaving, of: [person]}
  - {text: putting on clothes, of: [person], also: [dressing]}
  - {text: reading, of: [person]}
  - {text: talking on the phone, of: [person], also: [phoning]}
  - {text: taking a photo, of: [person], also: [photographing]}
  - {text: playing the guitar, of: [person]}
  - {text: playing the piano, of: [person]}
  - {text: playing the violin, of: [person]}
  - {text: playing the drums, of: [person], also: [drumming]}
  - {text: singing, of: [person], looks: [a person singing into a microphone]}
  - {text: opening a door, of: [person]}
  - {text: getting into a car, of: [person]}
  - {text: hugging, of: [person], looks: [two people hugging]}
  - {text: kissing, of: [person], looks: [two people kissing]}
  - {text: shaking hands, of: [person], looks: [two people shaking hands]}

  # Animals.
  - {text: flying, of: [bird], common: true, looks: [a bird flying]}
  - {text: swimming, of: [bird], common: true, looks: [a bird swimming on water]}
  - {text: walking, of: [bird], common: true, looks: [a bird walking on the ground]}
  - {text: moving, of: [bird], common: true, looks: [a bird perched on a branch]}
  - {text: swimming, of: [fish, dolphin, whale, jellyfish]}
  - {text: flying, of: [insect], common: true, looks: [an insect flying]}
  - {text: moving, of: [insect, reptile, spider, snail, worm, crab, lobster, octopus, seal, frog, sloth, kangaroo, rabbit],
     common: true, looks: [an insect crawling]}
  - {text: walking, of: [animal], common: true, fastest: 1.5,
     looks: &legs [an animal on foot, an animal walking, an animal running]}
  - {text: running, of: [animal], common: true, slowest: 1.5, also: [galloping, trotting], looks: *legs}
  - {text: swimming, of: [animal], common: true, looks: [an animal swimming in water]}
  - {text: moving, of: [animal], common: true, fastest: 0.15, looks: [an animal standing, an animal lying down]}
  - {text: jumping, of: [animal], also: [leaping], looks: [an animal jumping]}
  - {text: eating, of: [animal], also: [feeding], looks: [an animal eating]}
  - {text: drinking, of: [animal], looks: [an animal drinking water]}
  - {text: fighting, of: [animal], looks: [two animals fighting]}
  - {text: digging, of: [animal], looks: [an animal digging]}
  - {text: climbing a tree, of: [animal]}
  - {text: grazing, of: [horse, cow, sheep, goat, deer], also: [eating], looks: [an animal grazing]}
  - {text: rearing up, of: [horse]}
  - {text: jumping, of: [horse], also: [leaping], looks: [a horse jumping a fence]}
  - {text: flapping its wings, of: [bird]}

  # Vehicles and machines.
  - {text: driving, of: [car, van, truck, bus, motorcycle, tractor, forklift]}
  - {text: sailing, of: [boat]}
  - {text: flying, of: [airplane, helicopter, drone], common: true, looks: [an aircraft flying in the sky]}
  - {text: moving, of: [airplane, helicopter, drone], common: true, looks: [an aircraft on the ground]}
  - {text: flying, of: [paraglider, hot-air balloon, airship, kite]}
  - {text: skidding, of: [car], also: [drifting], looks: [a car drifting with tyre smoke]}
  - {text: towing a trailer, of: [car, van, truck]}
  - {text: doing a wheelie, of: [motorcycle, bicycle]}
  - {text: jumping, of: [motorcycle, bicycle], looks: [a motorcycle jumping in the air]}
  - {text: dumping its load, of: [truck]}
  - {text: landing, of: [airplane]}
  - {text: taking off, of: [airplane]}
  - {text: ploughing a field, of: [tractor]}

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
