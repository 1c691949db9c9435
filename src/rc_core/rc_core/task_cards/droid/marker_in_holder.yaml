name: marker_in_holder
embodiment: droid
instruction: Put the marker in the pen holder
objects:
  - A capped whiteboard marker, 12-14 cm long and 1.5-2 cm thick
  - An empty, round pen holder, 7-8 cm across and 9-10 cm tall, weighted to 150-300 g
setup:
  - Positions are (x, y) in cm on the table, from the axis of the arm's first joint, with x straight
    ahead and y to the robot's left
  - The marker lies flat at x 42 to 56, y 8 to 20, pointing in any direction
  - The holder stands at x 45 to 58, y -20 to -8
  - An object's position is that of its middle. For every trial, choose each position and angle anew
    from the whole of its range. The robot starts at home, with only these objects within its reach
success:
  - The marker stands in the holder, either end down, with that end on the holder's floor
  - The holder is upright, and the robot touches neither it nor the marker
timeout: 30
conditions:
  - The gripper touched the marker
  - The gripper held the marker clear of the table
  - One end of the marker was inside the holder, below its rim
  - At the end, the marker stands on the floor of the upright holder, untouched by the robot
site: Indoors, in steady light, at a level, plain, matt table of at least 80 x 80 cm, whose top is
  within 5 cm of the height of the arm's base
