name: clean_table
embodiment: yam
instruction: Put everything on the table into the bin
objects:
  - A dry kitchen sponge, about 10 x 7 x 3 cm
  - An empty 330 ml drinks can
  - A sheet of A4 or Letter paper, crumpled into a ball 5-7 cm across
  - An empty, rigid bin about 30 x 20 cm and 10-15 cm high, weighted to 500 g or more
setup:
  - The arms' first joints are 60 cm apart and face the same way. Positions are (x, y) in cm on the
    table, from midway between them, with x straight ahead and y to the robot's left
  - The bin stands at x 45, y 0, with its long side along x
  - The sponge lies flat at x 26 to 40, y 20 to 32, turned by any angle
  - The can stands upright at x 38 to 46, y -32 to -20
  - The paper lies at x 24 to 30, y -32 to -20
  - An object's position is that of its middle. For every trial, choose each position and angle anew
    from the whole of its range. The robot starts at home, with only these objects within its reach
success:
  - The sponge, the can and the paper lie in the upright bin
  - No part of the robot touches any of them
timeout: 40
conditions:
  - A gripper held one of the three objects clear of the table
  - At the end, the sponge lies in the bin, untouched by the robot
  - At the end, the can lies in the bin, untouched by the robot
  - At the end, the paper lies in the bin, untouched by the robot
site: Indoors, in steady light, with both arms fixed to a level, plain, matt table at least 120 cm
  wide and 75 cm deep
