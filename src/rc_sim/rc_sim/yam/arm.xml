<!-- One I2RT YAM with its linear gripper, in primitives. Joint places, axes, ranges and link masses
     are I2RT's. At the zero pose, which is folded, every frame is parallel to the base's. -->
<mujoco model="yam_arm">
  <compiler angle="radian"/>
  <default>
    <joint armature="0.1" damping="0.2"/>
    <position kp="1000" kv="25" forcerange="-28 28" inheritrange="1"/>
    <geom type="box" density="0" rgba="0.9 0.9 0.9 1"/>
    <default class="wrist">
      <joint armature="0.02" damping="0.05"/>
      <position kp="250" kv="6" forcerange="-10 10"/>
    </default>
    <default class="motor"><geom type="cylinder" size="0.0285" rgba="0.13 0.13 0.15 1"/></default>
    <default class="gripper">
      <joint type="slide" range="0 0.0475" armature="0.5" damping="40"/>
      <geom rgba="0.2 0.42 0.8 1"/>
      <default class="pad"><geom rgba="0.13 0.13 0.15 1" condim="4" friction="1 0.005"/></default>
    </default>
  </default>
  <worldbody>
    <body name="base">
      <geom pos="0 0 0.0055" size="0.034 0.098 0.0045"/>
      <geom class="motor" fromto="0 0 0.01 0 0 0.068" size="0.033"/>
      <body name="shoulder" pos="0 0 0.068" gravcomp="1">
        <joint name="joint1" axis="0 0 1" range="-2.618 3.1416"/>
        <geom pos="0 0 0.012" size="0.018 0.03 0.012" mass="0.1"/>
        <body name="upper_arm" pos="0.02 0 0.0455" gravcomp="1">
          <joint name="joint2" axis="0 1 0" range="0 3.6652"/>
          <geom class="motor" fromto="0 -0.033 0 0 0.033 0"/>
          <geom pos="-0.132 0 0" size="0.132 0.02 0.02" mass="1.47"/>
          <body name="forearm" pos="-0.264 0 0" gravcomp="1">
            <joint name="joint3" axis="0 -1 0" range="0 3.1416"/>
            <geom class="motor" fromto="0 -0.033 0 0 0.033 0"/>
            <geom fromto="-0.004 0 0 0.022 0 0.06" size="0.015 0.022"/>
            <geom pos="0.13 0 0.06" size="0.115 0.018 0.018" mass="0.98"/>
            <geom class="motor" fromto="0.245 -0.033 0.06 0.245 0.033 0.06"/>
            <body name="wrist" pos="0.245 0 0.06" gravcomp="1">
              <joint name="joint4" class="wrist" axis="0 -1 0" range="-1.693 1.5708"/>
              <geom pos="0.015 0 0" size="0.023 0.034 0.016"/>
              <geom pos="0.035 0 0.05" size="0.004 0.016 0.038"/>
              <geom pos="0.05 0 0.07" size="0.016 0.016 0.018"/>
              <geom class="motor" fromto="0.074 0 0.041 0.074 0 0.095" mass="0.46"/>
              <body name="hand_motor" pos="0.074 0 0.0405" gravcomp="1">
                <joint name="joint5" class="wrist" axis="0 0 -1" range="-1.5708 1.5708"/>
                <geom pos="-0.004 0 -0.007" size="0.018 0.016 0.007"/>
                <geom class="motor" fromto="-0.02 0 -0.0405 0.03 0 -0.0405" mass="0.4"/>
                <body name="hand" pos="0.0356 0 -0.0405" childclass="gripper" gravcomp="1">
                  <joint name="joint6" class="wrist" axis="1 0 0" range="-2.0944 2.0944"/>
                  <site name="grasp" pos="0.13 0 0" xyaxes="0 1 0 0 0 1" group="3"/>
                  <geom class="motor" fromto="0 0 0 0.05 0 0" mass="0.55"/>
                  <geom pos="0.053 0 0" size="0.007 0.049 0.029" rgba="0.9 0.9 0.9 1"/>
                  <geom pos="0.043 0 0.05" size="0.003 0.021 0.022" rgba="0.9 0.9 0.9 1"/>
                  <geom pos="0.0665 0 0.0753" size="0.011 0.021 0.02" euler="0 0.436 0" rgba="0.6 0.62 0.65 1"/>
                  <camera name="camera" pos="0.077 0 0.0704" xyaxes="0 -1 0 0.423 0 0.906" fovy="58"/>
                  <body name="finger" gravcomp="1">
                    <joint name="gripper" axis="0 1 0"/>
                    <geom pos="0.088 0.006 0" size="0.025 0.005 0.015" mass="0.07"/>
                    <geom class="pad" pos="0.1285 0.0017 0" size="0.0176 0.0017 0.0065"/>
                  </body>
                  <body name="other_finger" gravcomp="1">
                    <joint name="follower" axis="0 -1 0"/>
                    <geom pos="0.088 -0.006 0" size="0.025 0.005 0.015" mass="0.07"/>
                    <geom class="pad" pos="0.1285 -0.0017 0" size="0.0176 0.0017 0.0065"/>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <equality>
    <joint joint1="follower" joint2="gripper" solref="0.01 1" solimp="0.98 0.995 0.001"/>
  </equality>
  <actuator>
    <position name="joint1" joint="joint1"/>
    <position name="joint2" joint="joint2"/>
    <position name="joint3" joint="joint3"/>
    <position name="joint4" joint="joint4" class="wrist"/>
    <position name="joint5" joint="joint5" class="wrist"/>
    <position name="joint6" joint="joint6" class="wrist"/>
    <position name="gripper" joint="gripper" kp="6000" kv="50" forcerange="-40 40"/>
  </actuator>
</mujoco>
