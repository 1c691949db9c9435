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
