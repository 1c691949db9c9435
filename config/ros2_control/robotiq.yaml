# The gripper has its own controller manager, so that a reflex of the arm does not let go of its load.
/**:
  controller_manager:
    ros__parameters:
      update_rate: 100
      # The site learns from these reports that a controller has dropped out.
      diagnostic_updater: {period: 0.05, use_fqn: true}
      joint_state_broadcaster:
        type: joint_state_broadcaster/JointStateBroadcaster
      gripper_controller:
        type: forward_command_controller/ForwardCommandController
  gripper_controller:
    ros__parameters:
      joints: [robotiq_85_left_knuckle_joint]
      interface_name: position
