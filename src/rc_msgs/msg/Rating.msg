string policy
float64 rating
float64 low               # 95% interval
float64 high
uint32 trials
