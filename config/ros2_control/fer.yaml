# The trajectory controller of a Panda, with the gains of franka_fr3_moveit_config.
/**:
  arm_controller:
    ros__parameters:
      joints: [fer_joint1, fer_joint2, fer_joint3, fer_joint4, fer_joint5, fer_joint6, fer_joint7]
      # On the position interface, which has no rate limiter, any kink trips a reflex.
      command_interfaces: [effort]
      state_interfaces: [position, velocity]
      # Or each new trajectory would start from the measured state, with a jump in torque.
      interpolate_from_desired_state: true
      gains:
        fer_joint1: {p: 600.0, d: 30.0}
        fer_joint2: {p: 600.0, d: 30.0}
        fer_joint3: {p: 600.0, d: 30.0}
        fer_joint4: {p: 600.0, d: 30.0}
        fer_joint5: {p: 250.0, d: 10.0}
        fer_joint6: {p: 150.0, d: 10.0}
        fer_joint7: {p: 50.0, d: 5.0}
