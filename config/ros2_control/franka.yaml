# The arm's controller manager. fr3.yaml and fer.yaml hold arm_controller's own parameters.
/**:
  controller_manager:
    ros__parameters:
      update_rate: 1000
      # The site learns from these reports that a controller has dropped out.
      diagnostic_updater: {period: 0.05, use_fqn: true}
      thread_priority: 98
      overruns: {manage: false, print_warnings: false}  # the robot sets the pace
      joint_state_broadcaster:
        type: joint_state_broadcaster/JointStateBroadcaster
      arm_controller:
        type: joint_trajectory_controller/JointTrajectoryController
  joint_state_broadcaster:
    ros__parameters:
      update_rate: 100  # the driver would spend its time on reading 1000 a second
