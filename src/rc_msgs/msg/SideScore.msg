string side               # one of TrialState.sides
float64 progress          # 0 to 1; computed from conditions_met if the task has conditions
bool success              # needs full progress
bool[] conditions_met
