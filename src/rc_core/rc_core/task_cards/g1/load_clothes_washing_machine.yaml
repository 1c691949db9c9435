name: load_clothes_washing_machine
embodiment: g1
instruction: Put the clothes into the washing machine
objects:
  - Two dry cotton T-shirts, one red and one blue, each under 200 g
  - A basket about 40 x 30 cm and 10-12 cm high, fixed on a stand so that its rim is 80-85 cm above
    the floor
  - An unplugged front-loading washing machine with an opening at least 30 cm across, fixed on a
    plinth so that the middle of the opening is 90-100 cm above the floor
setup:
  - Positions are (x, y) in cm on the floor, from a mark midway between the robot's ankles, with x
    straight ahead and y to its left. The robot starts within 3 cm and 5 degrees of that mark
  - The machine faces the robot, with the middle of its opening at x 110, y 20
  - Its drum is empty, and its door is tied wide open to the robot's left
  - The basket is at x 95, y -40, with its long side along y
  - The shirts are dropped into the basket from 20 cm, side by side, with either on the left
  - An object's position is that of its middle. For every trial, choose each position and angle anew
    from the whole of its range. The robot starts at home, with only these objects within its reach
success:
  - Both shirts are in the drum, with no part outside the door's seal
  - The robot touches neither shirt, and stands unaided; the door may stay open
timeout: 150
conditions:
  - A hand touched a shirt
  - The robot held a shirt clear of the basket
  - Part of a shirt was inside the machine's opening
  - At the end, the red shirt is in the drum, with no part outside the door's seal
  - At the end, the blue shirt is in the drum, with no part outside the door's seal
site: Indoors, in steady light, on a level, hard, non-slip floor of at least 3 x 3 m, with a slack
  overhead tether and nobody inside that area
