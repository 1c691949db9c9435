# The number of steps on which each kind of limit changed what was asked.
uint32 position
uint32 step
uint32 speed
uint32 acceleration
uint32 lead
# The guard's changes, which keep the robot from what each one names.
uint32 body
uint32 surface
uint32 keep_out
# A hand's pose was out of reach, or too near a singularity.
uint32 reach
