# The simulator lays out this scene, and knows when each condition is met.
name: cube_on_target
embodiment: so101
instruction: Put the red cube on the green target
objects:
  - A red cube
  - A flat, round, green target
setup:
  - The simulator puts the cube and the target apart from each other, at random places within reach
success:
  - The cube is released and at rest, with its middle on the target
timeout: 7
conditions:
  - The gripper touched the cube
  - The cube was lifted off the table, or slid onto the target
  - The cube was brought over the target
  - The cube is released and at rest, with its middle on the target
site: The simulator's table
