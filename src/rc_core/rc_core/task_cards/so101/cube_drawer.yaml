name: cube_drawer
embodiment: so101
instruction: Open the drawer, put the cube in it and close it
objects:
  - A red wooden cube, 3 cm on a side
  - A box under 9 cm high with one drawer, whose inside is 8-12 cm wide and 4-6 cm high, and which
    slides out 7-10 cm to a stop under a pull of less than 2 N
  - The drawer's knob is 1.5-2 cm across, stands out 2 cm and is 3-5 cm above the table
setup:
  - Positions are (x, y) in cm on the table, from the axis of the arm's base joint, with x straight
    ahead and y to the robot's left
  - The box is fixed to the table, facing the robot, with the middle of the drawer's front at x 29,
    y -6
  - The drawer is shut and empty
  - The cube is at x 16 to 22, y 7 to 13, turned by any angle
  - An object's position is that of its middle. For every trial, choose each position and angle anew
    from the whole of its range. The robot starts at home, with only these objects within its reach
success:
  - The cube is inside the drawer
  - The drawer is within 5 mm of shut, and the robot does not touch it
timeout: 30
conditions:
  - The gripper touched the drawer or its knob
  - The drawer was open by 3 cm or more
  - The gripper held the cube clear of the table
  - The cube lay in the drawer, out of the gripper
  - At the end, the drawer is within 5 mm of shut, with the cube inside
site: Indoors, in steady light, with the arm clamped to a level, plain, matt table of at least 60 x
  60 cm
