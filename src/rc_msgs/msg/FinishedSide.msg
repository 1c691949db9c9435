# A side that has run, and will not run again.

string SCORED=scored      # the operator scores as usual
string FAILED=failed      # a failure, with the progress made
string ZERO=zero          # a failure with zero progress; the trial manager scores it

string side
string rollout_id         # names its recording
string verdict
float64[] scene_difference  # at its Start; see RecorderState
