# A Franka arm with a Robotiq 2F-85, as in the DROID set-up. Angles are in radians.
# Positions are those that both the FR3 and the Panda can reach, less a margin: the FR3's speed
# limit falls to zero at the ends of its travel. Home is DROID's reset pose.
# Speed and acceleration leave room for a trajectory controller's interpolation. The Panda's joint2
# allows only 7.5 rad/s^2.
format: 1
name: droid
control_rate: 15
cameras: [exterior_1, exterior_2, wrist]
shape: {surface: {height: 0.0}}
# How DROID's impedance controller answers a command, fitted to recordings of real arms.
response:
  inertia: 0.133
  lag: [0.187, 0.221, 0.175, 0.225, 0.136, 0.181, 0.167]
  friction: [0.002, 0.002, 0.002, 0.009, 0.022, 0.023, 0.02]
  stiffness: 0.22  # of that of the gains in config/ros2_control/fr3.yaml
joints:
  - name: joint1
    lower: -2.65
    upper: 2.65
    home: 0.0
    <<: &arm {max_step: 0.08, max_speed: 1.2, max_acceleration: 4.0, max_lead: 0.5}
  - {name: joint2, lower: -1.62, upper: 1.62, home: -0.6283, max_acceleration: 3.0, <<: *arm}
  - {name: joint3, lower: -2.78, upper: 2.78, home: 0.0, <<: *arm}
  - {name: joint4, lower: -2.92, upper: -0.27, home: -2.5133, <<: *arm}
  - {name: joint5, lower: -2.75, upper: 2.75, home: 0.0, <<: *arm}
  - {name: joint6, lower: 0.65, upper: 3.7, home: 1.885, <<: *arm}
  - {name: joint7, lower: -2.85, upper: 2.85, home: 0.0, <<: *arm}
  - name: gripper
    lower: 0.0
    upper: 1.0
    home: 1.0
    <<: &gripper {kind: gripper, max_step: 0.15, max_speed: 2.0, max_acceleration: 20, max_lead: 1.0}
