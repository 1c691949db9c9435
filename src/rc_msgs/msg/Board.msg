string embodiment
string kind               # real or simulated: the two are never ranked together
string method
uint32 pairs
Rating[] ratings          # best first
string[] notes
