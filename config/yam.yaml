# Two I2RT YAM arms, each on a USB-CAN adapter. See docs/robots/yam.md.
name: yam
embodiment: yam
backend: i2rt

backend_options:
  # Names that a udev rule ties to each adapter: can0 and can1 may swap at a reboot.
  left_channel: can_left
  right_channel: can_right
  # Each gripper motor's angles, closed then open. These are examples: measure yours.
  left_gripper: [0.0, -6.57]
  right_gripper: [0.0, -6.57]
  gripper_type: linear_4310

# Put in the topics that your cameras' drivers publish.
cameras:
  top: {topic: /top/camera/color/image_raw}
  left: {topic: /left/camera/color/image_raw}
  right: {topic: /right/camera/color/image_raw}

# Where each arm stands, if not as on I2RT's station: parallel, 0.61 m apart. With wrong mounts, the
# arms can hit each other. `position` is the middle of the base's underside, as [x, y, z] in metres
# from a point on the table that becomes the base frame: x forward, y left and z up. `yaw` is how
# far the arm is turned to the left, in radians.
# mounts:
#   left: {position: [YOUR_X, YOUR_Y, 0.0], yaw: 0.0}
#   right: {position: [YOUR_X, YOUR_Y, 0.0], yaw: 0.0}

# The arms stand on their table. If they stand on risers, give the table's height, in metres
# above the base: a riser of 3 cm makes it -0.03. Do not count a riser both here and in `mounts`.
# surface: {height: YOUR_HEIGHT}

# Boxes to keep out of, by two opposite corners: [x, y, z] in metres, with x forward and z up.
# keep_out:
#   camera_post: {lower: [0.5, 0.6, 0.0], upper: [0.6, 0.7, 0.6]}
