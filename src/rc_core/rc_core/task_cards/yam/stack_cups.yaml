name: stack_cups
embodiment: yam
instruction: Stack the three cups into one another
objects:
  - Three rigid plastic cups of one shape that nest, each 7-8 cm across the rim, 9-11 cm tall and
    under 40 g
setup:
  - The arms' first joints are 60 cm apart and face the same way. Positions are (x, y) in cm on the
    table, from midway between them, with x straight ahead and y to the robot's left
  - The cups stand upright and empty, each at x 30 to 42
  - One is at y 18 to 26, one at y -4 to 4, and one at y -26 to -18
  - An object's position is that of its middle. For every trial, choose each position and angle anew
    from the whole of its range. The robot starts at home, with only these objects within its reach
success:
  - The three cups stand upright on the table in one stack, in any order
  - Each rim is within 3 cm of the next, and no part of the robot touches the stack
timeout: 50
conditions:
  - A gripper held a cup clear of the table
  - One cup rested in another, out of the grippers
  - All three cups were in one another, even if only partly or still held
  - At the end, all three cups stand upright in one stack, untouched by the robot
site: Indoors, in steady light, with both arms fixed to a level, plain, matt table at least 120 cm
  wide and 75 cm deep
