name: plate_into_rack
embodiment: g1
instruction: Walk to the table and put the plate into the dish rack
objects:
  - A rigid plastic plate, 20-23 cm across and under 200 g
  - A dish rack under 12 cm high, with slots 3-4 cm wide that hold the plate on its edge
  - A steady table, 75-80 cm high and at least 100 cm wide
setup:
  - Positions are (x, y) in cm on the floor, from a mark midway between the robot's ankles, with x
    straight ahead and y to its left. The robot starts within 3 cm and 5 degrees of that mark
  - The table's near edge runs along y at x 100, with its middle at y 0
  - The plate lies face up at y -25 to -15, and overhangs the near edge by 4 to 6 cm
  - The empty rack is fixed to the table at x 115, y 15, with its slots along x
  - An object's position is that of its middle. For every trial, choose each position and angle anew
    from the whole of its range. The robot starts at home, with only these objects within its reach
success:
  - The plate stands on its edge in one slot of the rack, untouched by the robot
  - The plate never touched the floor, and the robot stands unaided
timeout: 150
conditions:
  - The robot walked until a foot was beyond x 45
  - A hand touched the plate
  - The robot held the plate clear of the table
  - The plate touched the rack
  - At the end, the plate stands on its edge in a slot, untouched by the robot
site: Indoors, in steady light, on a level, hard, non-slip floor of at least 3 x 3 m, with a slack
  overhead tether and nobody inside that area
