name: microwave
embodiment: yam
instruction: Open the microwave, put the bowl in it and close the door
objects:
  - An unplugged microwave of 17-20 litres without its turntable, hinged on the left as seen from
    the front, whose door opens by its handle under a pull of less than 15 N
  - An empty plastic bowl, 12-14 cm across, 5-6 cm high and under 100 g
setup:
  - The arms' first joints are 60 cm apart and face the same way. Positions are (x, y) in cm on the
    table, from midway between them, with x straight ahead and y to the robot's left
  - The microwave is clamped to the table, facing the robot, with the middle of its door at x 50, y
    -5
  - It is empty, its door is shut, and the door can swing through 90 degrees without touching an arm
    at home
  - The bowl stands upright at x 26 to 36, y -34 to -26
  - An object's position is that of its middle. For every trial, choose each position and angle anew
    from the whole of its range. The robot starts at home, with only these objects within its reach
success:
  - The bowl stands upright on the floor of the microwave
  - The door's free edge is within 5 mm of shut, and the robot does not touch the microwave
timeout: 90
conditions:
  - A gripper touched the door or its handle
  - The door was open by 30 degrees or more
  - A gripper held the bowl clear of the table
  - The bowl stood upright wholly inside the microwave, out of the grippers
  - At the end, the door's free edge is within 5 mm of shut, with the bowl inside
site: Indoors, in steady light, with both arms fixed to a level, plain, matt table at least 120 cm
  wide and 75 cm deep
