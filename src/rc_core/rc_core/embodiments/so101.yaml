# The SO-101 follower arm, in LeRobot's joint order. Angles are in radians.
# Positions are those of TheRobotStudio's model of the arm, widened to the travel in published
# calibrations for shoulder_lift, elbow_flex and wrist_flex. Its servos reach about 4.7 rad/s
# unloaded; the speed, acceleration and lead limits are our own, and well below that.
# At home the gripper is about 12 cm above the table, with its camera on top, looking down at it.
# Parked, it is folded as far as the guard allows, with the gripper 4 cm above the table.
format: 1
name: so101
control_rate: 30
cameras: [front, wrist]
shape: {stands_on_surface: true}
rests_on_itself: true
joints:
  - name: shoulder_pan
    lower: -1.920
    upper: 1.920
    home: 0.0
    <<: &arm {max_step: 0.1, max_speed: 2.5, max_acceleration: 25.0, max_lead: 0.4}
  - {name: shoulder_lift, lower: -1.910, upper: 1.910, home: -0.8, park: -1.65, <<: *arm}
  - {name: elbow_flex, lower: -1.750, upper: 1.750, home: 0.5, park: 1.43, <<: *arm}
  - {name: wrist_flex, lower: -1.970, upper: 1.970, home: 1.45, park: 1.1, <<: *arm}
  - {name: wrist_roll, lower: -2.744, upper: 2.841, home: -1.57, <<: *arm}
  # A gripper squeezes by leading its measured position, so its lead is its whole range.
  - name: gripper
    kind: gripper
    lower: 0.0
    upper: 1.0
    home: 0.5
    max_step: 0.1
    max_speed: 2.0
    max_acceleration: 25.0
    max_lead: 1.0
