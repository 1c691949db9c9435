# The number of steps on which each kind of limit changed what was asked.
uint32 position
uint32 step
uint32 speed
uint32 acceleration
uint32 lead
