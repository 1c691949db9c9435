# The safety monitor's state: published on every change, and ten times a second.

string DISARMED=disarmed  # holding
string ARMED=armed        # may move at any moment
string HOMING=homing
string PARKING=parking
string OPENING=opening    # the gripper, without a stop
string BRAKING=braking    # on the way to disarmed
string STOPPED=stopped    # latched until a reset; brakes, then holds
string FREEING=freeing    # still latched; opening the gripper or backing off, slowly

string mode
string stop_reason        # why it is latched
string[] blockers         # why it would now refuse to arm, home or reset
string[] blocker_kinds    # a ProblemKind for each blocker
bool at_home              # at rest in the start pose
bool can_back_off         # latched, and there is a path to retrace
bool guarded              # the robot has a shape, so more than its joint limits are checked
bool surface_adjustable   # the robot does not stand on its surface, so set_surface may move it
float64 surface_height    # metres above the robot's base frame; NaN while there is none
RolloutReport rollout     # the current rollout, or the last one
float64 clock             # seconds on the monitor's own clock
float64[] home            # the start pose in force, in the order of the robot's joints
