# The rating node's blinded statement of demand.
string embodiment
string track
bool simulated            # scripted policies serve simulated sites only
uint32 pairs              # distinct pairs of policies that can be served now
