# Fixed before the trial is drawn, and the same for every side.
string instruction
uint8 difficulty          # 1 to 10; 0 with a card
string[] conditions       # progress conditions; without any, progress is scored freely
uint32 timeout_steps      # executed steps, not time spent waiting
bool practice             # kept in the ledger, never ranked
Card card                 # its name is empty in the open track
