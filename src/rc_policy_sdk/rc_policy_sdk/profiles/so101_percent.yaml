# Data that LeRobot recorded in -100..100 of each joint's calibrated travel, its default in 0.3.3.
format: 1
extends: so101_degrees
units: percent
