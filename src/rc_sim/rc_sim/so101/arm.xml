<!-- The SO-101 in primitives. Joint places, axes, ranges, link masses and the servos' friction and
     torque are those of TheRobotStudio's so101_new_calib.xml. At the zero pose every frame but the
     hand's is parallel to the base's: x forward, z up. -->
<mujoco model="so101">
  <compiler angle="radian"/>
  <visual><quality numstacks="2"/></visual>
  <default>
    <!-- At full torque, this damping gives the STS3215's unloaded speed. -->
    <joint damping="0.6" frictionloss="0.052" armature="0.028"/>
    <position kp="300" kv="2" forcerange="-2.94 2.94" inheritrange="1"/>
    <geom type="box" rgba="0.96 0.95 0.92 1"/>
    <default class="servo"><geom rgba="0.13 0.13 0.15 1"/></default>
    <default class="trim"><geom rgba="0.2 0.42 0.8 1"/></default>
    <default class="pad"><geom rgba="0.13 0.13 0.15 1" condim="4" friction="1 0.005"/></default>
  </default>
  <worldbody>
    <body name="base">
      <geom class="trim" pos="0.017 0 0.006" size="0.039 0.04 0.006"/>
      <geom pos="-0.001 0 0.039" size="0.021 0.025 0.029"/>
      <geom class="servo" pos="0.028 0 0.043" size="0.023 0.0125 0.018"/>
      <body name="shoulder" pos="0.03884 0 0.0624">
        <joint name="shoulder_pan" axis="0 0 -1" range="-1.92 1.92"/>
        <inertial pos="0.031 0 0.025" mass="0.1" diaginertia="8e-5 8e-5 2.4e-5"/>
        <geom pos="0.018 0 0.006" size="0.027 0.012 0.005"/>
        <geom pos="0.034 0 -0.008" size="0.013 0.02 0.034"/>
        <geom class="servo" pos="0.0304 0 0.043" size="0.0125 0.018 0.023"/>
        <body name="upper_arm" pos="0.0304 0 0.0542">
          <joint name="shoulder_lift" axis="0 1 0" range="-1.91 1.91"/>
          <inertial pos="0.008 0 0.09" mass="0.103" diaginertia="1.45e-4 1.45e-4 4e-5"/>
          <geom pos="0 0.023 0.058" size="0.012 0.004 0.066"/>
          <geom pos="0 -0.023 0.058" size="0.012 0.004 0.066"/>
          <geom pos="0 0 0.07" size="0.011 0.02 0.03"/>
          <geom class="trim" type="cylinder" fromto="0 -0.029 0 0 0.029 0" size="0.012"/>
          <geom class="servo" pos="0.0155 0 0.11257" size="0.023 0.018 0.0125"/>
          <body name="forearm" pos="0.028 0 0.11257">
            <joint name="elbow_flex" axis="0 1 0" range="-1.75 1.75"/>
            <inertial pos="0.098 0 0.003" mass="0.104" diaginertia="2.9e-5 1.6e-4 1.45e-4"/>
            <geom pos="0.05 0.0235 0" size="0.055 0.004 0.012"/>
            <geom pos="0.05 -0.0235 0" size="0.055 0.004 0.012"/>
            <geom pos="0.075 0 0.002" size="0.032 0.02 0.013"/>
            <geom class="trim" type="cylinder" fromto="0 -0.028 0 0 0.028 0" size="0.012"/>
            <geom class="servo" pos="0.1224 0 0.0052" size="0.023 0.018 0.0125"/>
            <body name="wrist" pos="0.1349 0 0.0052">
              <joint name="wrist_flex" axis="0 1 0" range="-1.97 1.97"/>
              <inertial pos="0.039 0.01 0" mass="0.079" diaginertia="2.5e-5 3.7e-5 2.1e-5"/>
              <geom pos="0.012 0.023 0" size="0.014 0.004 0.012"/>
              <geom pos="0.012 -0.023 0" size="0.014 0.004 0.012"/>
              <geom pos="0.026 0 0" size="0.006 0.026 0.014"/>
              <geom class="trim" type="cylinder" fromto="0 -0.029 0 0 0.029 0" size="0.012"/>
              <geom class="servo" pos="0.0434 0.011 0" size="0.017 0.021 0.0125"/>
              <body name="hand" pos="0.0611 -0.00018 0" euler="0.04868 0 0">
                <joint name="wrist_roll" axis="-1 0 0" range="-2.744 2.8413"/>
                <inertial pos="0.025 0 0" mass="0.087" diaginertia="3.5e-5 4.3e-5 2.8e-5"/>
                <geom pos="0.006 0 -0.005" size="0.005 0.019 0.025"/>
                <geom class="servo" pos="0.0234 0 0.0077" size="0.0125 0.018 0.023"/>
                <geom pos="0.027 0 -0.024" size="0.018 0.016 0.009"/>
                <geom class="trim" pos="0.063 0 -0.021" size="0.025 0.006 0.0035" euler="0 -0.2 0"/>
                <geom class="pad" pos="0.09375 0 -0.0105" size="0.00975 0.006 0.0025"/>
                <geom pos="0.031 0.032 0" size="0.003 0.016 0.012"/>
                <geom class="servo" pos="0.039 0.06 0" size="0.006 0.015 0.015" euler="0 0 -0.5"/>
                <camera name="wrist" pos="0.047 0.056 0" xyaxes="0 0 1 0.48 0.878 0" fovy="65"/>
                <body name="jaw" pos="0.0234 0 0.0202">
                  <joint name="gripper" axis="0 -1 0" range="-0.17453 1.74533"/>
                  <inertial pos="0.03 0 -0.002" mass="0.012" diaginertia="1.9e-6 5.3e-6 6.6e-6"/>
                  <geom class="trim" type="cylinder" fromto="0 -0.022 0 0 0.022 0" size="0.01"/>
                  <geom class="trim" pos="0.032 0 0" size="0.031 0.006 0.0045" euler="0 0.1 0"/>
                  <geom class="pad" pos="0.067 0 -0.007" size="0.006 0.005 0.003" euler="0 0.18 0"/>
                  <geom class="pad" pos="0.077 0 -0.0097" size="0.0042 0.002 0.002" euler="0 0.18 0"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position name="shoulder_pan" joint="shoulder_pan"/>
    <position name="shoulder_lift" joint="shoulder_lift"/>
    <position name="elbow_flex" joint="elbow_flex"/>
    <position name="wrist_flex" joint="wrist_flex"/>
    <position name="wrist_roll" joint="wrist_roll"/>
    <!-- LeRobot halves this servo's torque, so that it does not burn out while it grips. -->
    <position name="gripper" joint="gripper" forcerange="-1.47 1.47"/>
  </actuator>
</mujoco>
