# Data from before LeRobot's present calibration, when zero was the arm stretched out flat.
format: 1
extends: so101_degrees
signs: {shoulder_lift: -1}
offsets: {shoulder_lift: 90, elbow_flex: 90}
