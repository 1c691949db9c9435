# A scene that was saved at this site, to be laid out again.
string name
string date               # on which it was saved, as in 2027-01-31
Task task
