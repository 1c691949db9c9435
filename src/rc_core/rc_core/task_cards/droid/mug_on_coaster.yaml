name: mug_on_coaster
embodiment: droid
instruction: Put the mug on the coaster
objects:
  - An empty, unbreakable mug with a handle, 7-8 cm across, 9-10 cm tall and 100-300 g
  - A round cork coaster, 10-11 cm across and under 6 mm thick
setup:
  - Positions are (x, y) in cm on the table, from the axis of the arm's first joint, with x straight
    ahead and y to the robot's left
  - The mug stands upright at x 42 to 58, y 10 to 22, with its handle in any direction
  - The coaster lies at x 42 to 58, y -22 to -10
  - An object's position is that of its middle. For every trial, choose each position and angle anew
    from the whole of its range. The robot starts at home, with only these objects within its reach
success:
  - The mug stands upright, with all of its base on the coaster
  - No part of the robot touches the mug
timeout: 20
conditions:
  - The gripper touched the mug
  - The gripper held the mug clear of the table
  - The mug touched the top of the coaster
  - At the end, the mug stands upright with all of its base on the coaster, untouched by the robot
site: Indoors, in steady light, at a level, plain, matt table of at least 80 x 80 cm, whose top is
  within 5 cm of the height of the arm's base
