# Ground truth from a simulator. Policies never see it.
Task task                 # the task that this scene is built for
bool[] conditions_met     # in the order of task.conditions, since the last scene reset
