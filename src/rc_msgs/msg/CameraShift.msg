# A fixed camera that no longer points where it did.

string LAST_ROLLOUT=last_rollout
string SAVED_SCENE=saved_scene
string DEMONSTRATIONS=demonstrations

string camera
float64 pixels            # how far its picture has moved, at a width of 640 pixels
string since              # one of the above
string picture            # a JPEG file of what it showed then
