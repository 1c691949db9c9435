name: open_drawer
embodiment: droid
instruction: Open the top drawer
objects:
  - A cabinet 25-30 cm high with two or three drawers, each 20-30 cm wide, which slide out at least
    18 cm to a stop under a pull of less than 10 N
  - Each drawer has a level bar handle, 8-12 cm long and about 1 cm thick, with a gap of 2.5-3.5 cm
    behind it
setup:
  - Positions are (x, y) in cm on the table, from the axis of the arm's first joint, with x straight
    ahead and y to the robot's left
  - The cabinet is clamped to the table, with the middle of its front at x 66 to 70, y -10 to 10
  - It faces the robot, give or take 10 degrees, and every drawer is shut and empty
  - An object's position is that of its middle. For every trial, choose each position and angle anew
    from the whole of its range. The robot starts at home, with only these objects within its reach
success:
  - The top drawer is open by 15 cm or more, and no part of the robot touches it
  - Every other drawer is within 1 cm of shut
timeout: 25
conditions:
  - The gripper touched the top drawer or its handle
  - The top drawer was open by 2 cm or more
  - The top drawer was open by 8 cm or more
  - At the end, the top drawer is open by 15 cm or more
site: Indoors, in steady light, at a level, plain, matt table of at least 80 x 80 cm, whose top is
  within 5 cm of the height of the arm's base
