# GR00T fine-tuned as in its SO100 example, on data that LeRobot recorded in -100..100.
format: 1
extends: gr00t_so101_degrees
units: percent
