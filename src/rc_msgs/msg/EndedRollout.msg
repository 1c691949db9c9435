# A rollout of the open trial that was started and has ended. mark_unsafe takes its id.
string rollout_id
string side
string ending             # how it first ended, as the ledger stores it
string description        # the same, in words for the operator
bool unsafe               # it already counts as unsafe motion, or as a collision
bool can_mark             # mark_unsafe takes it
bool can_retract          # retract_unsafe takes it
bool can_undo_finish      # undo_finish takes it
bool undone               # its Finish was taken back, so it is no result
