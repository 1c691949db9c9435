# The rating node's blinded statement of demand.
string embodiment
string track              # open or fine-tune
bool simulated            # scripted policies serve simulated sites only
uint32 pairs              # distinct pairs of policies that can be served now; or, trials of cards
string waiting            # why the arena serves this site none, if not for want of policies
