name: upright_bottle
embodiment: so101
instruction: Stand the bottle upright
objects:
  - A closed, rigid plastic bottle with a flat base, 9-11 cm tall, 3.5-4.5 cm across and 20-50 g,
    with nothing loose inside
setup:
  - Positions are (x, y) in cm on the table, from the axis of the arm's base joint, with x straight
    ahead and y to the robot's left
  - The bottle lies still on its side at x 19 to 24, y -6 to 6
  - Its cap points to the robot's left, give or take 30 degrees
  - An object's position is that of its middle. For every trial, choose each position and angle anew
    from the whole of its range. The robot starts at home, with only these objects within its reach
success:
  - The bottle stands still on its base, on the table
  - No part of the robot touches it
timeout: 25
conditions:
  - The gripper touched the bottle
  - The bottle was held between both jaws
  - The bottle was within 45 degrees of upright, cap up
  - At the end, the bottle stands on its base on the table, untouched by the robot
site: Indoors, in steady light, with the arm clamped to a level, plain, matt table of at least 60 x
  60 cm
