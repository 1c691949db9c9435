"""The whole circle: rollouts, an export, training with LeRobot, and a comparison."""
