name: fold_towel
embodiment: g1
instruction: Walk to the table and fold the towel in half
objects:
  - A dry cotton towel, 48-52 cm by 28-32 cm, in a colour unlike the table's
  - A steady table, 75-80 cm high and at least 100 cm wide
setup:
  - Positions are (x, y) in cm on the floor, from a mark midway between the robot's ankles, with x
    straight ahead and y to its left. The robot starts within 3 cm and 5 degrees of that mark
  - The table's near edge runs along y at x 80, with its middle at y 0
  - The towel lies flat at y -5 to 5, with its long side along the near edge and hanging over it by
    2 to 4 cm
  - An object's position is that of its middle. For every trial, choose each position and angle anew
    from the whole of its range. The robot starts at home, with only these objects within its reach
success:
  - The towel lies on the table, folded once, with one short edge on the other
  - Each upper corner is within 5 cm of the corner under it
  - The robot does not touch the towel, and stands unaided
timeout: 150
conditions:
  - The robot walked until a foot was beyond x 30
  - A hand touched the towel
  - A hand held part of the towel 5 cm or more above the table
  - A short edge of the towel was carried past the towel's middle
  - At the end, the towel lies folded in half with both pairs of corners within 5 cm, untouched by
    the robot
site: Indoors, in steady light, on a level, hard, non-slip floor of at least 3 x 3 m, with a slack
  overhead tether and nobody inside that area
