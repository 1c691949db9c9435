# The kinds of problem that keep a robot from moving. Programs go by these, never by a sentence.

string HOT_MOTOR=hot_motor                # the robot may still park, open its gripper or back off
string DOUBTED_READING=doubted_reading    # it may still open its gripper
string SILENT_NODE=silent_node            # one of the site's nodes, which starts again by itself
string SILENT_PANEL=silent_panel
string SILENT_DEVICE=silent_device        # the robot or a camera
string FROZEN_CAMERA=frozen_camera
string SECOND_PUBLISHER=second_publisher  # on a topic that must have only one
string OTHER=other                        # only its sentence tells more
