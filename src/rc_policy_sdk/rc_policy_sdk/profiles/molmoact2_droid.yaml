# MolmoAct2-DROID: absolute positions. Its server resizes frames itself, from DROID's 320x180.
format: 1
embodiment: droid
rate: 15
units: radians
gripper: {closed: 1, open: 0}
action_space: joint_position
steps: 15
cameras: {external_cam: exterior_1, wrist_cam: wrist}
image: {width: 320, height: 180, fit: stretch}
