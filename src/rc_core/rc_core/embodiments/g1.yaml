# A 29-joint Unitree G1 with Dex3 hands: arms, hands, waist, then the base's velocities.
# Angles are in radians; the base is in m/s and rad/s. The legs stay with Unitree's own controller.
# Positions are those of Unitree's URDF, but each thumb_1 stops short of its 1.047. The speeds in
# that URDF are no safe limit: these are ours.
# At home the hands are raised and apart: clear of a table, and out of the camera's way.
# Parked, the arms hang beside the hips, behind the table's edge.
format: 1
name: g1
control_rate: 30
cameras: [ego]
# From the pelvis.
shape: {surface: {height: -0.03, edge: 0.12}}
joints:
  - name: left_shoulder_pitch
    lower: -3.089
    upper: 2.67
    home: 0.0
    park: 0.25
    <<: &arm {max_step: 0.06, max_speed: 1.5, max_acceleration: 10.0, max_lead: 0.5}
  - {name: left_shoulder_roll, lower: -1.588, upper: 2.252, home: 0.4, <<: *arm}
  - {name: left_shoulder_yaw, lower: -2.618, upper: 2.618, home: 0.5, park: 0.0, <<: *arm}
  - {name: left_elbow, lower: -1.047, upper: 2.094, home: -0.4, park: 1.1, <<: *arm}
  - {name: left_wrist_roll, lower: -1.972, upper: 1.972, home: 0.6, park: 0.0, <<: *arm}
  - {name: left_wrist_pitch, lower: -1.614, upper: 1.614, home: 0.0, <<: *arm}
  - {name: left_wrist_yaw, lower: -1.614, upper: 1.614, home: 0.0, <<: *arm}
  - {name: right_shoulder_pitch, lower: -3.089, upper: 2.67, home: 0.0, park: 0.25, <<: *arm}
  - {name: right_shoulder_roll, lower: -2.252, upper: 1.588, home: -0.4, <<: *arm}
  - {name: right_shoulder_yaw, lower: -2.618, upper: 2.618, home: -0.5, park: 0.0, <<: *arm}
  - {name: right_elbow, lower: -1.047, upper: 2.094, home: -0.4, park: 1.1, <<: *arm}
  - {name: right_wrist_roll, lower: -1.972, upper: 1.972, home: -0.6, park: 0.0, <<: *arm}
  - {name: right_wrist_pitch, lower: -1.614, upper: 1.614, home: 0.0, <<: *arm}
  - {name: right_wrist_yaw, lower: -1.614, upper: 1.614, home: 0.0, <<: *arm}
  - name: left_index_0
    lower: -1.571
    upper: 0.0
    home: 0.0
    <<: &finger {kind: finger, max_step: 0.12, max_speed: 3.0, max_acceleration: 30, max_lead: 2.1}
  - {name: left_index_1, lower: -1.745, upper: 0.0, home: 0.0, <<: *finger}
  - {name: left_middle_0, lower: -1.571, upper: 0.0, home: 0.0, <<: *finger}
  - {name: left_middle_1, lower: -1.745, upper: 0.0, home: 0.0, <<: *finger}
  - {name: left_thumb_0, lower: -1.047, upper: 1.047, home: 0.0, <<: *finger}
  - {name: left_thumb_1, lower: -0.724, upper: 0.92, home: 0.0, <<: *finger}
  - {name: left_thumb_2, lower: 0.0, upper: 1.745, home: 0.0, <<: *finger}
  - {name: right_index_0, lower: 0.0, upper: 1.571, home: 0.0, <<: *finger}
  - {name: right_index_1, lower: 0.0, upper: 1.745, home: 0.0, <<: *finger}
  - {name: right_middle_0, lower: 0.0, upper: 1.571, home: 0.0, <<: *finger}
  - {name: right_middle_1, lower: 0.0, upper: 1.745, home: 0.0, <<: *finger}
  - {name: right_thumb_0, lower: -1.047, upper: 1.047, home: 0.0, <<: *finger}
  - {name: right_thumb_1, lower: -0.92, upper: 0.724, home: 0.0, <<: *finger}
  - {name: right_thumb_2, lower: -1.745, upper: 0.0, home: 0.0, <<: *finger}
  - name: waist_yaw
    lower: -2.618
    upper: 2.618
    home: 0.0
    <<: &waist {max_step: 0.02, max_speed: 0.5, max_acceleration: 3.0, max_lead: 0.4}
  - {name: waist_roll, lower: -0.52, upper: 0.52, home: 0.0, <<: *waist}
  - {name: waist_pitch, lower: -0.52, upper: 0.52, home: 0.0, <<: *waist}
  - name: base_forward
    lower: -0.3
    upper: 0.3
    home: 0.0
    <<: &base {kind: base, max_step: 0.05, max_speed: 1.0, max_acceleration: 30.0, max_lead: 1.0}
  - {name: base_left, lower: -0.2, upper: 0.2, home: 0.0, <<: *base}
  - {name: base_turn, lower: -0.4, upper: 0.4, home: 0.0, <<: *base}
