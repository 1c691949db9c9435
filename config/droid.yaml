# A Franka FR3 with a Robotiq 2F-85, as droid.launch.py starts them. See docs/robots/droid.md.
name: droid
embodiment: droid
backend: ros2_control
arena: 127.0.0.1:17710

backend_options:
  # Not /joint_states, which franka_bringup fills with repeats of the last reading.
  joint_states: [/franka/joint_states, /robotiq/joint_states]
  trajectory_controllers: [/arm_controller]
  forward_controllers: [/robotiq/gripper_controller]
  joint_names:             # on a Panda, fer_joint1 and so on
    joint1: fr3_joint1
    joint2: fr3_joint2
    joint3: fr3_joint3
    joint4: fr3_joint4
    joint5: fr3_joint5
    joint6: fr3_joint6
    joint7: fr3_joint7
    gripper: robotiq_85_left_knuckle_joint
  grippers:
    gripper: {closed: 0.7929, open: 0.0}
  collision_topic: /franka/reflex

# The height of the table's top, in metres above the Franka's base frame (the underside of its
# base). It is negative if the table is lower. The robot does not move until it has this height, so
# measure it and fill it in. See docs/guard.md.
# surface: {height: METRES}

# The left eye of each ZED, which zed-ros2-wrapper 5.1 and later publishes as `rgb`. An older wrapper
# has `left/image_rect_color`. Put in the topics that your cameras' drivers publish.
cameras:
  exterior_1: {topic: /exterior_1/zed_node/rgb/color/rect/image}
  exterior_2: {topic: /exterior_2/zed_node/rgb/color/rect/image}
  wrist: {topic: /wrist/zed_node/rgb/color/rect/image}

# dds_interface: eth0      # if ros2_control or the cameras run on another computer
