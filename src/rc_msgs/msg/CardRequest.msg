# One card of a campaign at this site.
string campaign
string version            # of the card's content; claim_card takes this
Card card
uint32 trials             # of all its checkpoints together
uint32 left
string waiting            # why no trial can be served now, if none can
