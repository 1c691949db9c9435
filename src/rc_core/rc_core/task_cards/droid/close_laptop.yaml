name: close_laptop
embodiment: droid
instruction: Close the laptop
objects:
  - A disused laptop with a 13-14 inch screen and no battery, whose lid stays put at any angle above
    30 degrees
setup:
  - Positions are (x, y) in cm on the table, from the axis of the arm's first joint, with x straight
    ahead and y to the robot's left
  - The laptop's base lies on a thin non-slip mat at x 50 to 58, y -10 to 10
  - The hinge is on the far side and the screen faces the robot, give or take 15 degrees
  - The lid is open by 95 to 110 degrees
  - An object's position is that of its middle. For every trial, choose each position and angle anew
    from the whole of its range. The robot starts at home, with only these objects within its reach
success:
  - The front edge of the lid is within 1 cm of the base, and no part of the robot touches the
    laptop
  - The laptop is undamaged, and its base has moved by under 5 cm
timeout: 20
conditions:
  - The gripper touched the lid
  - The lid was open by less than 80 degrees
  - The lid was open by less than 45 degrees
  - At the end, the front edge of the lid is within 1 cm of the base, untouched by the robot
site: Indoors, in steady light, at a level, plain, matt table of at least 80 x 80 cm, whose top is
  within 5 cm of the height of the arm's base
