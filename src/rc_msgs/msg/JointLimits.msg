# The limits in force on one joint, in SI units.
string name
float64 lower
float64 upper
float64 max_step          # per control step
float64 max_speed
float64 max_acceleration
float64 max_lead          # largest distance between a command and the measured position
