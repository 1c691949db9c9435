# The driver's state, published on every change.

string TIMEOUT=timeout      # commands stopped arriving
string COLLISION=collision  # a collision or a reflex
string HARDWARE=hardware

bool simulated
string problem              # why it would now refuse to move, if it would
string rollout_id           # the motion that the fault ended; its later commands are ignored
string fault                # empty, or one of the above
string detail

# Each joint's travel as calibrated on this very arm, if the backend knows it; else empty.
float64[] calibrated_lower
float64[] calibrated_upper

string problem_kind         # a ProblemKind, while there is a problem
