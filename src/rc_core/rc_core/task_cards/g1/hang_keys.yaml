name: hang_keys
embodiment: g1
instruction: Pick up the keys and hang them on the hook
objects:
  - Two keys on a rigid ring 6-7 cm across, with a foam fob about 8 x 3 x 3 cm, under 80 g in all
  - A blunt hook under 8 mm thick, which stands out 5-6 cm from a steady upright board and is turned
    up at its end
  - A steady table, 75-80 cm high and 60-80 cm square
setup:
  - Positions are (x, y) in cm on the floor, from a mark midway between the robot's ankles, with x
    straight ahead and y to its left. The robot starts within 3 cm and 5 degrees of that mark
  - The table's near edge runs along y at x 80, with its middle at y 0
  - The keys lie on the table at x 88 to 94, y -15 to -5, with the fob towards the robot, give or
    take 30 degrees
  - The board faces the robot, with the hook at x 90, y 80, and 100-105 cm above the floor
  - An object's position is that of its middle. For every trial, choose each position and angle anew
    from the whole of its range. The robot starts at home, with only these objects within its reach
success:
  - The keys hang from the hook by their ring, untouched by the robot
  - The keys never touched the floor, and the robot stands unaided
timeout: 150
conditions:
  - A hand touched the keys, their ring or their fob
  - The robot held the keys clear of the table
  - The robot held the keys within 20 cm of the hook
  - The ring touched the hook
  - At the end, the keys hang from the hook by their ring, untouched by the robot
site: Indoors, in steady light, on a level, hard, non-slip floor of at least 3 x 3 m, with a slack
  overhead tether and nobody inside that area
