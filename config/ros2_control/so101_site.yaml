# A site for an SO-101, as so101.launch.py starts it. See docs/robots/ros2-control.md.
name: so101
embodiment: so101
backend: ros2_control
# The file that so101.launch.py is given.
calibration: ~/.cache/huggingface/lerobot/calibration/robots/so_follower/my_arm.json

backend_options:
  joint_states: [/so101_arm/joint_states]
  forward_controllers: [/so101_arm/arm_controller]
  grippers:
    gripper: {closed: -0.96, open: 0.96}   # put in what so101.launch.py prints for your arm

cameras:
  front: {topic: /front/image_raw}
  wrist: {topic: /wrist/image_raw}

# feetech_ros2_driver fixes its servos' acceleration at about 7.7 rad/s², so plan to brake as gently.
limits:
  shoulder_pan: &gentle {max_speed: 1.5, max_acceleration: 7}
  shoulder_lift: *gentle
  elbow_flex: *gentle
  wrist_flex: *gentle
  wrist_roll: *gentle
