# For an agent that moves the hand. The tool is at the tip of the fixed jaw, and its z points ahead.
format: 1
embodiment: so101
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
