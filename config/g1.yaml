# A 29-joint Unitree G1 with Dex3 hands. See docs/robots/g1.md.
# The robot has DDS domain 0, so ROS needs another: export ROS_DOMAIN_ID=1
name: g1
embodiment: g1
backend: unitree
walking: false             # true lets policies move the base

backend_options:
  interface: your_interface   # the one that is cabled to the robot; see: ip -brief address

# Put in the topic that the head camera's driver publishes.
cameras:
  ego: {topic: /ego/camera/color/image_raw}
