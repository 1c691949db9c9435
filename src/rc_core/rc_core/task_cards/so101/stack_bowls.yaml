name: stack_bowls
embodiment: so101
instruction: Put the blue bowl into the white bowl
objects:
  - Two plastic bowls of one shape that nest, one blue and one white, each 10-12 cm across, 4-5 cm
    high and under 50 g
setup:
  - Positions are (x, y) in cm on the table, from the axis of the arm's base joint, with x straight
    ahead and y to the robot's left
  - The blue bowl stands upright and empty at x 18 to 24, y 9 to 13
  - The white bowl stands upright and empty at x 18 to 24, y -13 to -9
  - An object's position is that of its middle. For every trial, choose each position and angle anew
    from the whole of its range. The robot starts at home, with only these objects within its reach
success:
  - The white bowl stands upright on the table, with the blue bowl nested in it
  - The gap between the two rims differs by under 1 cm all round
  - The gripper touches neither bowl
timeout: 25
conditions:
  - The gripper touched the blue bowl
  - The gripper held the blue bowl clear of the table
  - The middle of the blue bowl was over the opening of the white bowl
  - At the end, the blue bowl rests in the upright white bowl, and the gripper touches neither
site: Indoors, in steady light, with the arm clamped to a level, plain, matt table of at least 60 x
  60 cm
