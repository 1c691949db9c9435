# The rating node's blinded statement of demand.

string OFFLINE=offline        # too few policies for this robot are connected
string INELIGIBLE=ineligible  # enough are, but this site may not or cannot run them

string embodiment
string track              # open or fine-tune
bool simulated            # scripted policies serve simulated sites only
uint32 pairs              # distinct pairs of policies that can be served now; or, trials of cards
string waiting            # why the arena serves this site none, if not for want of policies
string shortage           # otherwise why `pairs` is 0, as one of the above
