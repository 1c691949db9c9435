# The trial that was submitted last, for as long as a slip in it can be put right.
string assignment_id      # empty if there is no such trial
Task task
string[] sides
FinishedSide[] finished
SideScore[] scores
string preference         # the one that counts now
string[] preferences      # the answers that correct_preference takes; empty: it takes none
bool can_strike           # strike_scene takes it
