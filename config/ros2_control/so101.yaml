# The servos smooth their own steps, so a forward controller is enough.
/**:
  controller_manager:
    ros__parameters:
      update_rate: 100
      # The site learns from these reports that a controller has dropped out.
      diagnostic_updater: {period: 0.05, use_fqn: true}
      joint_state_broadcaster:
        type: joint_state_broadcaster/JointStateBroadcaster
      arm_controller:
        type: forward_command_controller/ForwardCommandController
  arm_controller:
    ros__parameters:
      joints: [shoulder_pan, shoulder_lift, elbow_flex, wrist_flex, wrist_roll, gripper]
      interface_name: position
