# A site: one robot. This one is a simulated SO-101. docs/site.md describes every key.
# For a real robot, start from `colosseum site init`.
name: sim_so101          # its name at the arena, and its ROS namespace
embodiment: so101        # a shipped robot, or the path of an embodiment file
backend: sim
arena: 127.0.0.1:17710

# data: ~/.local/share/robocolosseum/sites/sim_so101   # the journal and the logs
# dds_interface: eth0    # without this, DDS stays on loopback

# max_sides: 2           # the most policies on one scene, from 2 to 8
# tasks: tasks.yaml      # tasks for the operator to choose from

# The cameras, under the names that your policies use. The scripted policies need `front`.
# cameras: [front, top]

# The start pose, in radians. A joint that is left out keeps its usual position.
# home: {shoulder_lift: -1.815, elbow_flex: 1.693, wrist_flex: 1.222, wrist_roll: 0.0}

# A site may tighten a joint's limits, and never loosen them. Units are radians and seconds.
# limits:
#   shoulder_pan: {lower: -1.0, upper: 1.0, max_speed: 1.5}

# Boxes to keep out of, by two opposite corners: [x, y, z] in metres, with x forward and z up.
# keep_out:
#   camera_post: {lower: [0.2, 0.4, 0.0], upper: [0.3, 0.5, 0.6]}
