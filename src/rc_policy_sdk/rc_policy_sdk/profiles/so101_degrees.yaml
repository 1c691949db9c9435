# Data that LeRobot recorded with use_degrees, its default in 0.4.4 and later.
format: 1
embodiment: so101
rate: 30
units: degrees
gripper: {closed: 0, open: 100}
action_space: joint_position
cameras: {front: front, wrist: wrist}
