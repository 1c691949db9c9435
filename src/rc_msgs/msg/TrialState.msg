# All that a panel needs to show the trial: published on every change, and five times a second.

string IDLE=idle              # next: define_task
string CLAIMING=claiming      # waiting for the arena to draw a pair
string PREPARING=preparing    # next: home the arm, reset the scene, confirm_scene
string LOADING=loading        # the policy loads and warms up
string READY=ready            # next: start
string RUNNING=running        # next: finish, or wait for the end
string EXPLAINING=explaining  # a stop whose cause only the operator knows; next: explain_stop
string SCORING=scoring        # next: score
string COMPARING=comparing    # next: submit

string phase
string notice                 # what last happened, in words for the operator

string assignment_id          # empty without an open assignment
Task task
string side                   # A or B; empty while idle, claiming or comparing
uint32 steps                  # executed in the current rollout
float64 seconds_left          # of motion; it does not fall while the policy thinks
bool success_allowed          # false while scoring a side that the policy's own fault ended
SideScore[] scores

string site
string embodiment
string[] cameras              # each is published on cameras/<name>/image_raw
float64 control_rate          # steps a second
bool simulated
bool arena_online
PairRequest request           # a pair is on offer when request.pairs > 0
uint32 uploads_waiting        # records on the site's disk that the ledger has not confirmed
uint32 pairs_completed        # in this site's journal
