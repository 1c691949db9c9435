# GR00T's unitree_g1_full_body_with_waist_height_nav_cmd. The legs stay with Unitree's controller,
# so the model is shown NVIDIA's standing pose, and its base_height_command is not run.
format: 1
embodiment: g1
rate: 20
units: radians
action_space: joint_position
steps: 20
cameras: {ego_view: ego}
state:
  left_leg: &standing [-0.1, 0, 0, 0.3, -0.2, 0]
  right_leg: *standing
  <<: &body
    left_arm: [left_shoulder_pitch..left_wrist_yaw]
    right_arm: [right_shoulder_pitch..right_wrist_yaw]
    left_hand: [left_index_0..left_thumb_2]
    right_hand: [right_index_0..right_thumb_2]
    waist: [waist_yaw..waist_pitch]
actions:
  <<: *body
  navigate_command: [base_forward..base_turn]
