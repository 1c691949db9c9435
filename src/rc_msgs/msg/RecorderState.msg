# The recorder's state: published on every change, and at least twice a second.

string folder             # holds the site's recordings
string problem            # why no new trial may begin, and what to do about it
string notice             # trouble that stops nothing, in words for the operator
string rollout_id         # the rollout that it records, or is ready to
uint32 to_blur            # recordings that wait to be blurred
uint32 to_upload          # blurred, and not yet confirmed by the arena
uint32 kept_back          # could not be blurred, and so stay at the site

# Resetting the scene. These are empty until side A of the open pair has started.
string assignment_id
string[] reference        # for each of TrialState.cameras, a JPEG file of side A's first frame
float64[] scene_difference  # for each camera, the share of its live picture that differs, 0 to 1

string scene_name         # the saved scene that the open trial was laid out from, or was saved as
bool reference_is_saved   # no side has started, so the reference is that saved scene's pictures
SavedScene[] saved_scenes # newest first
CameraShift[] shifts      # looked for while the arm holds, before a rollout
