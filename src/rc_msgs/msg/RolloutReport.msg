# What the safety monitor did with one rollout.

string DISARMED=disarmed    # the trial manager ended it
string BUDGET=budget        # its steps are spent
string BAD_CHUNK=bad_chunk  # malformed, non-finite, or in the wrong units
string STOPPED=stopped      # Stop, an external stop or a blocked joint: the operator says why
string COLLISION=collision  # a collision or a reflex during commanded motion
string FAULT=fault          # the robot, a camera or the site's software

string rollout_id
uint32 steps                # executed so far
uint32 queued               # accepted and not yet executed
string cause                # empty until the rollout ends; then one of the above
string detail
Clamps clamps
