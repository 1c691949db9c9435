# Fixed before the trial is drawn, and the same for every side.
string instruction
uint8 difficulty          # 1 to 10; 0 with a card
string[] conditions       # progress conditions; without any, progress is scored freely
uint32 timeout_steps      # the timeout in executed steps; worked out from `timeout` if that is given
bool practice             # kept in the ledger, never ranked
Card card                 # its name is empty in the open track
float64 timeout           # seconds of motion, not time spent waiting; 0: go by timeout_steps
JointPosition[] home      # the start pose; a joint that is left out has the site's start position
