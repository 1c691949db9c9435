name: towel_in_basket
embodiment: droid
instruction: Put the towel in the basket
objects:
  - A dry cotton towel, 28-32 cm square, in a colour unlike the table's
  - An empty, rigid basket about 25 x 20 cm and 10-12 cm high
setup:
  - Positions are (x, y) in cm on the table, from the axis of the arm's first joint, with x straight
    ahead and y to the robot's left
  - The towel is held by its middle, dropped from 20 cm to land at x 42 to 56, y 14 to 24, and left
    as it falls
  - The basket stands at x 45 to 55, y -26 to -18, with its long side along x
  - An object's position is that of its middle. For every trial, choose each position and angle anew
    from the whole of its range. The robot starts at home, with only these objects within its reach
success:
  - The towel lies in the upright basket, and no part of it hangs outside the rim
  - No part of the robot touches the towel
timeout: 20
conditions:
  - The gripper touched the towel
  - The gripper held the whole towel clear of the table
  - Part of the towel was inside the basket, below its rim
  - At the end, the towel lies in the basket with nothing outside the rim, untouched by the robot
site: Indoors, in steady light, at a level, plain, matt table of at least 80 x 80 cm, whose top is
  within 5 cm of the height of the arm's base
