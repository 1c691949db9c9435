name: remove_screwdriver
embodiment: so101
instruction: Take the screwdriver out of the cup and lay it on the table
objects:
  - A screwdriver 12-14 cm long and under 40 g, with a blunt tip and a handle 1.5-2.5 cm thick
  - A straight, rigid cup 6-7 cm high and 5-6 cm across, weighted to 150-200 g
setup:
  - Positions are (x, y) in cm on the table, from the axis of the arm's base joint, with x straight
    ahead and y to the robot's left
  - The cup stands at x 18 to 23, y 8 to 12
  - The screwdriver stands in the cup, tip down, leaning on the rim in any direction
  - An object's position is that of its middle. For every trial, choose each position and angle anew
    from the whole of its range. The robot starts at home, with only these objects within its reach
success:
  - The screwdriver lies still on the table, touching neither the cup nor the gripper
  - The cup is upright, and never fell over
timeout: 25
conditions:
  - The gripper touched the screwdriver
  - The screwdriver was held between both jaws
  - The whole screwdriver was outside the cup while the gripper held it
  - At the end, the screwdriver lies on the table, touching neither the cup nor the gripper
site: Indoors, in steady light, with the arm clamped to a level, plain, matt table of at least 60 x
  60 cm
