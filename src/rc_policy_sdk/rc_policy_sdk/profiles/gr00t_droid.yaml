# GR00T N1.7 on DROID. It is trained on relative actions, which its server makes absolute.
format: 1
embodiment: droid
rate: 15
units: radians
gripper: {closed: 1, open: 0, threshold: 0.5}
action_space: joint_position
steps: 15
cameras: {exterior_image_1_left: exterior_1, wrist_image_left: wrist}
image: {width: 320, height: 180, fit: pad}
state:
  eef_9d: [gr00t_eef_9d]
  joint_position: [joint1..joint7]
  gripper_position: [gripper]
actions:
  joint_position: [joint1..joint7]
  gripper_position: [gripper]
