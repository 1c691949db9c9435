# How far a single lab's question has come. Nothing here names a policy.
bool asked                # the arena holds a question for this site; if not, the rest is empty
uint32 trials             # that have served it so far
uint32 remaining          # about how many more it needs; 0 while there is no estimate
bool stop                 # it is answered, so the operator may stop
Task due                  # the task that define_task must give; no instruction: any task will do
Task[] tasks              # all of its tasks; empty while a trial is open
string waiting            # why it cannot be served now, if it cannot
bool alone                # its trials have one side
