name: dustpan
embodiment: yam
instruction: Sweep the blocks into the dustpan
objects:
  - A hand brush, 20-28 cm long and under 150 g, with a handle 2-3 cm thick
  - A dustpan under 200 g, with a rubber lip 18-22 cm wide and a handle 2-3 cm thick
  - Three foam blocks, each 2 cm on a side
setup:
  - The arms' first joints are 60 cm apart and face the same way. Positions are (x, y) in cm on the
    table, from midway between them, with x straight ahead and y to the robot's left
  - The dustpan lies at x 30 to 36, y 24 to 30, with its lip towards the robot's right
  - The brush lies at x 28 to 34, y -28 to -22, with its handle towards the robot
  - The blocks lie apart, each at x 30 to 42, y -6 to 6
  - An object's position is that of its middle. For every trial, choose each position and angle anew
    from the whole of its range. The robot starts at home, with only these objects within its reach
success:
  - All three blocks lie in the dustpan, wholly behind its lip
  - The dustpan was held and the blocks were swept with the brush; no gripper carried a block
timeout: 30
conditions:
  - A gripper held the brush
  - A gripper held the dustpan
  - The brush moved a block
  - A block was swept wholly past the dustpan's lip
  - At the end, all three blocks lie in the dustpan, wholly behind its lip
site: Indoors, in steady light, with both arms fixed to a level, plain, matt table at least 120 cm
  wide and 75 cm deep
