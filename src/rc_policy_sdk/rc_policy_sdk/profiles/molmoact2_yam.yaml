# MolmoAct2-BimanualYAM: absolute positions, left arm first. Its server resizes frames itself.
format: 1
embodiment: yam
rate: 30
units: radians
gripper: {closed: 0, open: 1}
action_space: joint_position
cameras: {top_cam: top, left_cam: left, right_cam: right}
