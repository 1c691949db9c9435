# openpi's pi05_droid. Its "velocities" have no unit: 1 is a step of 0.2 rad from the measured pose.
format: 1
embodiment: droid
rate: 15
units: radians
gripper: {closed: 1, open: 0, threshold: 0.5}
action_space: joint_velocity
velocity_step: 0.2
steps: 8
cameras:
  observation/exterior_image_1_left: exterior_1
  observation/wrist_image_left: wrist
image: {width: 224, height: 224, fit: pad}
state:
  observation/joint_position: [joint1..joint7]
  observation/gripper_position: [gripper]
