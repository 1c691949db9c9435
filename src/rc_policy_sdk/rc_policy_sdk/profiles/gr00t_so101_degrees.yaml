# GR00T fine-tuned as in its SO100 example, on data that LeRobot recorded in degrees.
format: 1
extends: so101_degrees
steps: 8
state: &joints
  single_arm: [shoulder_pan..wrist_roll]
  gripper: [gripper]
actions: *joints
