name: drawer
embodiment: yam
instruction: Open the drawer, put the cube and the ball in it and close it
objects:
  - A cabinet under 20 cm high with one drawer, whose inside is 18-25 cm wide and 7-10 cm high, and
    which slides out 15-20 cm to a stop under a pull of less than 5 N
  - The drawer has a level bar handle, 8-12 cm long, with a gap of 2.5-3.5 cm behind it
  - A wooden cube, 4 cm on a side
  - A foam ball, 5-6 cm across
setup:
  - The arms' first joints are 60 cm apart and face the same way. Positions are (x, y) in cm on the
    table, from midway between them, with x straight ahead and y to the robot's left
  - The cabinet is clamped to the table, facing the robot, with the middle of its front at x 48, y 0
  - The drawer is shut and empty
  - The cube is at x 28 to 40, y 20 to 30, turned by any angle
  - The ball lies still at x 28 to 40, y -30 to -20
  - An object's position is that of its middle. For every trial, choose each position and angle anew
    from the whole of its range. The robot starts at home, with only these objects within its reach
success:
  - The cube and the ball are inside the drawer
  - The drawer is within 1 cm of shut, and the robot does not touch it
timeout: 90
conditions:
  - A gripper touched the drawer or its handle
  - The drawer was open by 5 cm or more
  - The cube lay in the drawer, out of the grippers
  - The ball lay in the drawer, out of the grippers
  - At the end, the drawer is within 1 cm of shut, with both objects inside
site: Indoors, in steady light, with both arms fixed to a level, plain, matt table at least 120 cm
  wide and 75 cm deep
