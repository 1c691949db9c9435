# All that a panel needs to show the trial: published on every change, and five times a second.

string IDLE=idle              # next: define_task, or claim_card
string CLAIMING=claiming      # waiting for the arena to draw
string PREPARING=preparing    # next: home the arm, reset the scene, confirm_scene
string LOADING=loading        # the scene is set, and the policy has yet to load and warm up
string READY=ready            # next: start
string RUNNING=running        # next: finish, or wait for the end
string EXPLAINING=explaining  # a stop whose cause only the operator knows; next: explain_stop
string SCORING=scoring        # next: score
string COMPARING=comparing    # all is scored; next: submit, with one of `preferences` if any
string VOIDING=voiding        # a side was cut short too often; next: drop_pair, or mark_unsafe

string phase
string notice                 # what last happened, in words for the operator

string assignment_id          # empty without an open assignment
Task task
bool supervised               # a new policy may run: watch it closely. The trial is not ranked
string[] sides                # of the open assignment, in the order in which they run: A, B, ...
string side                   # the one that is due; empty while idle, claiming or comparing
string rollout_id             # from loading until the attempt is on record
uint32 steps                  # executed in the current rollout
float64 seconds_left          # of motion; it does not fall while the policy thinks
FinishedSide[] finished       # in order
EndedRollout[] rollouts       # in order, with those that were cut short
string late_stop              # while explaining: the rollout that had just ended, if it had
bool surface_fixed            # a side has run, so the others need the same surface_height
float64 surface_height        # metres above the robot's base frame, if surface_fixed
SideScore[] scores            # the last of each side that has one
string pseudonym              # of the operator who claimed the open assignment
string[] preferences          # while comparing, the answers that submit takes; empty: none is asked
uint8 reruns_left             # the trial cannot go on once the due side is cut short this often
uint8 kept_if_dropped         # the finished sides that still count after drop_pair; 0: none does
bool can_strike               # strike_scene takes the open trial
SubmittedTrial last_trial

string site
string embodiment
string[] cameras              # each is published on cameras/<name>/image_raw
float64 control_rate          # steps a second
bool simulated
bool arena_online
PairRequest request           # a trial is on offer when request.pairs > 0
CardRequest[] cards           # the campaigns at this site
Task[] recent_tasks           # of the open track. Each keeps its place while it is among them
Task[] listed_tasks           # from the site's file of tasks; empty while a trial is open
Question question
uint32 shift_trials           # in a single lab, closed trials that stay unnamed until end_shift
uint8 max_sides               # the most sides that this site gives a trial
uint8 most_sides              # the operator's last word on that; 0 if there was none
string operator_name          # the name last given; it never leaves the site
uint32 uploads_waiting        # records on the site's disk that the ledger has not confirmed
uint32 trials_completed       # in this site's journal
float64 max_timeout           # the longest timeout that the arena allows a task, in seconds
string left_out               # in a single lab, which cameras this site lacks for some policies
