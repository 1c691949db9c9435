<!-- A Franka FR3 with a Robotiq 2F-85, in primitives. Joint places, axes, ranges, torques and link
     masses are Franka's. At the zero pose every frame is parallel to the base's: x forward, z up. -->
<mujoco model="droid">
  <compiler angle="radian"/>
  <visual><quality numstacks="6"/></visual>
  <default>
    <joint armature="0.6" damping="1"/>
    <position kp="8000" kv="220" forcerange="-87 87" inheritrange="1"/>
    <geom type="capsule" density="0" rgba="0.96 0.96 0.95 1"/>
    <default class="wrist">
      <joint armature="0.2"/>
      <position kp="2000" kv="55" forcerange="-12 12"/>
    </default>
    <default class="band"><geom type="cylinder" rgba="0.2 0.2 0.23 1"/></default>
    <default class="gripper">
      <joint type="slide" range="0 0.0425" armature="0.5" damping="40"/>
      <geom type="box" rgba="0.13 0.13 0.15 1"/>
      <default class="pad"><geom rgba="0.55 0.57 0.6 1" condim="4" friction="1 0.005"/></default>
    </default>
  </default>
  <worldbody>
    <camera name="exterior_2" pos="0.2 -0.85 0.6" xyaxes="0.95 -0.3 0 0.13 0.41 0.9" fovy="60"/>
    <body name="base">
      <geom type="box" pos="-0.04 0 0.032" size="0.11 0.085 0.03"/>
      <geom type="cylinder" fromto="0 0 0.06 0 0 0.14" size="0.064"/>
      <body name="link1" pos="0 0 0.333" gravcomp="1">
        <joint name="joint1" axis="0 0 1" range="-2.7437 2.7437"/>
        <geom class="band" fromto="0 0 -0.193 0 0 -0.183" size="0.061"/>
        <geom fromto="0 0 -0.15 0 -0.035 0" size="0.057" mass="2.93"/>
        <body name="link2" gravcomp="1">
          <joint name="joint2" axis="0 1 0" range="-1.7837 1.7837"/>
          <geom class="band" fromto="0 -0.1 0 0 0.1 0" size="0.047"/>
          <geom fromto="0 0.035 0 0 0 0.17" size="0.057" mass="2.94"/>
          <body name="link3" pos="0 0 0.316" gravcomp="1">
            <joint name="joint3" axis="0 0 1" range="-2.9007 2.9007"/>
            <geom class="band" fromto="0 0 -0.128 0 0 -0.118" size="0.057"/>
            <geom fromto="0 0 -0.1 0.0825 0.03 0" size="0.053" mass="2.25"/>
            <body name="link4" pos="0.0825 0 0" gravcomp="1">
              <joint name="joint4" axis="0 -1 0" range="-3.0421 -0.1518"/>
              <geom class="band" fromto="0 -0.09 0 0 0.09 0" size="0.044"/>
              <geom fromto="0 -0.03 0 -0.0825 0 0.1" size="0.053" mass="2.62"/>
              <body name="link5" pos="-0.0825 0 0.384" gravcomp="1">
                <joint name="joint5" class="wrist" axis="0 0 1" range="-2.8065 2.8065"/>
                <geom class="band" fromto="0 0 -0.265 0 0 -0.255" size="0.055"/>
                <geom fromto="0 0 -0.25 0 0.01 -0.19" size="0.05"/>
                <geom fromto="0 0.02 -0.2 0 0.07 0" size="0.036" mass="2.33"/>
                <body name="link6" gravcomp="1">
                  <joint name="joint6" class="wrist" axis="0 -1 0" range="0.5445 4.5169"/>
                  <geom class="band" fromto="0 -0.05 0 0 0.075 0" size="0.04"/>
                  <geom fromto="0 0 0 0.088 0 0" size="0.046" mass="1.82"/>
                  <body name="link7" pos="0.088 0 0" gravcomp="1">
                    <joint name="joint7" class="wrist" axis="0 0 -1" range="-3.0159 3.0159"/>
                    <geom type="cylinder" fromto="0 0 0 0 0 -0.107" size="0.043" mass="0.63"/>
                    <!-- Its origin is the flange. -->
                    <body name="hand" pos="0 0 -0.107" childclass="gripper" gravcomp="1">
                      <site name="grasp" pos="0 0 -0.155" xyaxes="0 1 0 1 0 0" group="3"/>
                      <geom type="cylinder" fromto="0 0 0 0 0 -0.06" size="0.0375" mass="0.8"/>
                      <geom pos="0 0 -0.075" size="0.02 0.06 0.017"/>
                      <geom pos="0.06 0 -0.025" size="0.014 0.06 0.013"/>
                      <camera name="wrist" pos="0.07 0 -0.045" xyaxes="0 -1 0 0.94 0 -0.34" fovy="65"/>
                      <body name="finger" gravcomp="1">
                        <joint name="gripper" axis="0 1 0"/>
                        <geom pos="0 0.014 -0.115" size="0.013 0.007 0.025" mass="0.05"/>
                        <geom class="pad" pos="0 0.004 -0.151" size="0.011 0.004 0.019"/>
                      </body>
                      <body name="other_finger" gravcomp="1">
                        <joint name="follower" axis="0 -1 0"/>
                        <geom pos="0 -0.014 -0.115" size="0.013 0.007 0.025" mass="0.05"/>
                        <geom class="pad" pos="0 -0.004 -0.151" size="0.011 0.004 0.019"/>
                      </body>
                    </body>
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
    <position name="joint4" joint="joint4"/>
    <position name="joint5" joint="joint5" class="wrist"/>
    <position name="joint6" joint="joint6" class="wrist"/>
    <position name="joint7" joint="joint7" class="wrist"/>
    <position name="gripper" joint="gripper" kp="6000" kv="50" forcerange="-40 40"/>
  </actuator>
</mujoco>
