# A Franka arm with a Robotiq 2F-85, as in the DROID set-up. Angles are in radians.
# Positions are those that both the FR3 and the Panda can reach; home is DROID's reset pose.
# Speed and acceleration leave room for a trajectory controller's interpolation. The Panda's joint2
# allows only 7.5 rad/s^2.
format: 1
name: droid
control_rate: 15
cameras: [exterior_1, exterior_2, wrist]
joints:
  - name: joint1
    lower: -2.7437
    upper: 2.7437
    home: 0.0
    <<: &arm {max_step: 0.08, max_speed: 1.2, max_acceleration: 4.0, max_lead: 0.5}
  - {name: joint2, lower: -1.7628, upper: 1.7628, home: -0.6283, max_acceleration: 3.0, <<: *arm}
  - {name: joint3, lower: -2.8973, upper: 2.8973, home: 0.0, <<: *arm}
  - {name: joint4, lower: -3.0421, upper: -0.1518, home: -2.5133, <<: *arm}
  - {name: joint5, lower: -2.8065, upper: 2.8065, home: 0.0, <<: *arm}
  - {name: joint6, lower: 0.5445, upper: 3.7525, home: 1.885, <<: *arm}
  - {name: joint7, lower: -2.8973, upper: 2.8973, home: 0.0, <<: *arm}
  - name: gripper
    lower: 0.0
    upper: 1.0
    home: 1.0
    <<: &gripper {kind: gripper, max_step: 0.15, max_speed: 2.0, max_acceleration: 20, max_lead: 1.0}
