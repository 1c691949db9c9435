# Two I2RT YAM arms, left then right. Angles are in radians.
# Positions are I2RT's, before its library widens them. It states no speed limit: these are ours.
format: 1
name: yam
control_rate: 30
cameras: [top, left, right]
shape: {stands_on_surface: true}
joints:
  - name: left_joint1
    lower: -2.618
    upper: 3.142
    home: 0.0
    <<: &arm {max_step: 0.08, max_speed: 2.0, max_acceleration: 15.0, max_lead: 0.4}
  - {name: left_joint2, lower: 0.0, upper: 3.665, home: 0.0, <<: *arm}
  - {name: left_joint3, lower: 0.0, upper: 3.142, home: 0.0, <<: *arm}
  - {name: left_joint4, lower: -1.693, upper: 1.571, home: 0.0, <<: *arm}
  - {name: left_joint5, lower: -1.571, upper: 1.571, home: 0.0, <<: *arm}
  - {name: left_joint6, lower: -2.094, upper: 2.094, home: 0.0, <<: *arm}
  - name: left_gripper
    lower: 0.0
    upper: 1.0
    home: 1.0
    <<: &gripper {kind: gripper, max_step: 0.15, max_speed: 2.0, max_acceleration: 20, max_lead: 1.0}
  - {name: right_joint1, lower: -2.618, upper: 3.142, home: 0.0, <<: *arm}
  - {name: right_joint2, lower: 0.0, upper: 3.665, home: 0.0, <<: *arm}
  - {name: right_joint3, lower: 0.0, upper: 3.142, home: 0.0, <<: *arm}
  - {name: right_joint4, lower: -1.693, upper: 1.571, home: 0.0, <<: *arm}
  - {name: right_joint5, lower: -1.571, upper: 1.571, home: 0.0, <<: *arm}
  - {name: right_joint6, lower: -2.094, upper: 2.094, home: 0.0, <<: *arm}
  - {name: right_gripper, lower: 0.0, upper: 1.0, home: 1.0, <<: *gripper}
