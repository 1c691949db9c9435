# One joint of a pose.
string name
float64 position          # rad; a gripper runs from 0 (closed) to 1 (open)
