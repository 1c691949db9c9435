# A fixed task of the fine-tune track.
string name
string embodiment
string instruction
string[] objects
string[] setup            # how to lay out the scene
string[] success          # all of these must hold for a success
float64 timeout           # seconds of motion
string[] conditions       # progress conditions, met in any order
string site               # the kind of place in which it is run
JointPosition[] home      # the start pose; a joint that is left out has the site's start position
