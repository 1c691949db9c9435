# For an agent that moves the hands. Each tool is between the fingertips, and its z points ahead.
format: 1
embodiment: yam
rate: 30
units: radians
gripper: {closed: 0, open: 1}
action_space: cartesian_position
cameras: {}
poses:
  frame: base
  rotation: roll_pitch_yaw
  lengths: metres
  angles: radians
  origin: robot
