# A 29-joint Unitree G1 with Dex3 hands. See docs/robots/g1.md.
name: g1
embodiment: g1
backend: unitree
ros_domain_id: 1           # the robot itself has DDS domain 0
walking: false             # true lets policies move the base

backend_options:
  interface: your_interface   # the one that is cabled to the robot; see: ip -brief address

# Put in the topic that the head camera's driver publishes.
cameras:
  ego: {topic: /ego/camera/color/image_raw}

# Measure these from the pelvis, in metres: the robot does not move without a height. `height` is
# that of the table's top, negative if it is lower. `edge` is how far ahead the table begins.
# surface: {height: YOUR_HEIGHT, edge: YOUR_DISTANCE}

# Boxes to keep out of, by two opposite corners: [x, y, z] in metres, with x forward and z up.
# They cannot be used with `walking: true`.
# keep_out:
#   camera_post: {lower: [0.5, 0.4, 0.0], upper: [0.6, 0.5, 0.6]}
