# Joint targets for consecutive control steps: a policy's chunk on its way to the safety monitor,
# or one step on its way from the monitor to the driver.
# Units are SI. A gripper runs from 0 (closed) to 1 (open), and is absolute in every mode.

string POSITION=position  # arm values are absolute positions
string STEP=step          # arm values are steps from the position measured when each row runs
string HOLD=hold          # monitor to driver only: no values; hold the measured pose

# Monitor to driver only: absolute positions, as part of this slow move.
string HOMING=homing
string PARKING=parking
string OPENING=opening
string BACKING_OFF=backing_off

std_msgs/Header header
string rollout_id
string mode
string[] joint_names
float64[] values          # row-major: one row a step, one column a joint
bool[] out_of_reach       # for rows made from poses, whether each falls short of its pose; else empty

# The monitor judges staleness by these two, so that no two clocks are ever compared.
uint32 first_step         # steps executed when the observation behind this chunk was taken
float64 monitor_clock     # SafetyState.clock as last seen by the sender
