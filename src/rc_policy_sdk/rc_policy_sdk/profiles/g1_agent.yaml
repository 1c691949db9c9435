# For an agent that moves the hands. Each tool is where the fingers close, and its z points ahead.
format: 1
embodiment: g1
rate: 30
units: radians
action_space: cartesian_position
cameras: {}
poses:
  frame: base
  rotation: roll_pitch_yaw
  lengths: metres
  angles: radians
  tools:
    left_hand: {position: [0.0745, -0.0825, 0], roll_pitch_yaw: [0, 1.5708, 0]}
    right_hand: {position: [0.0745, 0.0825, 0], roll_pitch_yaw: [0, 1.5708, 0]}
