# One step of a rollout that has run, for the record. Nothing acts on it.
# A tick on which the arm waits for its policy, or brakes, is no step.
# Units are SI, and each array is in the order of the joint names.

std_msgs/Header header
string rollout_id
uint32 step               # counted from 0
float64 control_rate      # steps a second, unless the arm waits
float64 waited            # seconds for which the arm had no row to run, just before this step

string[] joint_names
float64[] measured        # what the safety monitor had last read when the step began
float64[] asked           # the policy's row, as positions
bool relative             # the row gave the arm's joints as steps, to which `measured` was added
float64[] sent            # the command to the driver
string[] clamps           # the limits that changed this step, named as the fields of Clamps
