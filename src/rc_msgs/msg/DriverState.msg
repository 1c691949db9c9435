# The driver's state, published on every change.

string TIMEOUT=timeout      # commands stopped arriving
string COLLISION=collision  # a collision or a reflex
string HARDWARE=hardware

bool simulated
string rollout_id           # the motion that the fault ended; its later commands are ignored
string fault                # empty, or one of the above
string detail
