name: carry_box
embodiment: g1
instruction: Carry the box to the other table
objects:
  - A closed cardboard box, 28-32 cm wide, 18-22 cm deep and 18-22 cm high, of 400-600 g with
    nothing loose inside
  - Two steady tables, each 75-80 cm high and 60-80 cm square
setup:
  - Positions are (x, y) in cm on the floor, from a mark midway between the robot's ankles, with x
    straight ahead and y to its left. The robot starts within 3 cm and 5 degrees of that mark
  - The first table's near edge runs along y at x 80, with its middle at y 0
  - The second table's near edge runs along y at x 80, with its middle at y 150
  - The box rests on the first table at x 92 to 96, y -5 to 5, with its wide side facing the robot,
    give or take 10 degrees
  - An object's position is that of its middle. For every trial, choose each position and angle anew
    from the whole of its range. The robot starts at home, with only these objects within its reach
success:
  - The box rests the same way up on the second table, over none of its edges, untouched by the
    robot
  - The box never touched the floor, and the robot stands unaided
timeout: 150
conditions:
  - A hand touched the box
  - The robot held the box clear of the first table
  - The robot held the box while both feet were beyond y 75
  - The box touched the top of the second table
  - At the end, the box rests wholly on the second table, untouched by the robot
site: Indoors, in steady light, on a level, hard, non-slip floor of at least 3 x 3 m, with a slack
  overhead tether and nobody inside that area
