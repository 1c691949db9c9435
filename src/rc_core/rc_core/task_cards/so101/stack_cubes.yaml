name: stack_cubes
embodiment: so101
instruction: Stack the red cube on the blue cube
objects:
  - A red and a blue wooden cube, each 3 cm on a side
setup:
  - Positions are (x, y) in cm on the table, from the axis of the arm's base joint, with x straight
    ahead and y to the robot's left
  - The red cube is at x 16 to 24, y 4 to 12, turned by any angle
  - The blue cube is at x 16 to 24, y -12 to -4, turned by any angle
  - An object's position is that of its middle. For every trial, choose each position and angle anew
    from the whole of its range. The robot starts at home, with only these objects within its reach
success:
  - The blue cube rests on the table, and the red cube rests flat on top of it
  - The stack stands still, and no part of the robot touches it
timeout: 30
conditions:
  - The gripper touched the red cube
  - The gripper held the red cube clear of the table
  - The red cube touched the top face of the blue cube
  - At the end, the red cube rests on the blue cube alone, untouched by the robot
site: Indoors, in steady light, with the arm clamped to a level, plain, matt table of at least 60 x
  60 cm
