<!-- A Franka FR3 with a Robotiq 2F-85, in primitives. Joint places, axes, ranges, torques and link
     masses are Franka's. At the zero pose every frame is parallel to the base's: x forward, z up. -->
<mujoco model="droid">
  <compiler angle="radian"/>
  <visual><quality numstacks="6"/></visual>
  <default>
    <joint armature="0.6" damping="1"/>
    <position forcerange="-87 87"/>
    <geom type="capsule" density="0" rgba="0.96 0.96 0.95 1"/>
    <default class="wrist">
      <joint armature="0.2"/>
      <position forcerange="-12 12"/>
    </default>
    <default class="band"><geom type="cylinder" rgba="0.2 0.2 0.23 1"/></default>
    <default class="gripper">
      <joint range="0 0.7929" armature="0.002" damping="0.06"/>
      <geom type="box" rgba="0.13 0.13 0.15 1"/>
      <default class="pad"><geom rgba="0.55 0.57 0.6 1" condim="4" friction="1 0.005"/></default>
    </default>
  </default>
  <worldbody>
    <camera name="exterior_2" pos="0.2 -0.85 0.6" xyaxes="0.95 -0.3 0 0.13 0.41 0.9" fovy="60"/>
    <body name="base">
      <geom type="box" pos="-0.032 0 0.024" size="0.085 0.052 0.022"/>
      <geom type="cylinder" fromto="0 0 0.05 0 0 0.14" size="0.056"/>
      <body name="link1" pos="0 0 0.333" gravcomp="1">
        <joint name="joint1" axis="0 0 1" range="-2.7437 2.7437"/>
        <geom class="band" fromto="0 0 -0.192 0 0 -0.15" size="0.055"/>
        <geom fromto="0 -0.008 -0.14 0 -0.06 0" size="0.053" mass="2.93"/>
        <body name="link2" gravcomp="1">
          <joint name="joint2" axis="0 1 0" range="-1.7837 1.7837"/>
          <geom class="band" fromto="0 0 0 0 0.1 0" size="0.047"/>
          <geom fromto="0 0.06 0 0 0.008 0.14" size="0.053" mass="2.94"/>
          <geom class="band" fromto="0 0 0.15 0 0 0.194" size="0.054"/>
          <body name="link3" pos="0 0 0.316" gravcomp="1">
            <joint name="joint3" axis="0 0 1" range="-2.9007 2.9007"/>
            <geom class="band" fromto="0 0 -0.121 0 0 -0.08" size="0.053"/>
            <geom fromto="0.008 0.008 -0.072 0.0825 0.05 0" size="0.05" mass="2.25"/>
            <body name="link4" pos="0.0825 0 0" gravcomp="1">
              <joint name="joint4" axis="0 -1 0" range="-3.0421 -0.1518"/>
              <geom class="band" fromto="0 -0.09 0 0 0 0" size="0.044"/>
              <geom fromto="0 -0.05 0 -0.074 -0.008 0.074" size="0.05" mass="2.62"/>
              <geom class="band" fromto="-0.0825 0 0.08 -0.0825 0 0.124" size="0.053"/>
              <body name="link5" pos="-0.0825 0 0.384" gravcomp="1">
                <joint name="joint5" class="wrist" axis="0 0 1" range="-2.8065 2.8065"/>
                <geom class="band" fromto="0 0 -0.259 0 0 -0.225" size="0.053"/>
                <geom fromto="0 0.008 -0.215 0 0.015 -0.19" size="0.047"/>
                <geom fromto="0 0.02 -0.2 0 0.06 0" size="0.036" mass="2.33"/>
                <body name="link6" gravcomp="1">
                  <joint name="joint6" class="wrist" axis="0 -1 0" range="0.5445 4.5169"/>
                  <geom class="band" fromto="0 -0.035 0 0 0.015 0" size="0.04"/>
                  <geom fromto="0.01 -0.015 0 0.088 0 0" size="0.036" mass="1.82"/>
                  <geom type="cylinder" fromto="0.088 0 -0.051 0.088 0 0.045" size="0.042"/>
                  <body name="link7" pos="0.088 0 0" gravcomp="1">
                    <joint name="joint7" class="wrist" axis="0 0 -1" range="-3.0159 3.0159"/>
                    <geom type="cylinder" fromto="0 0 -0.052 0 0 -0.105" size="0.04" mass="0.63"/>
                    <!-- Its origin is the flange. -->
                    <body name="hand" pos="0 0 -0.107" childclass="gripper" gravcomp="1">
                      <site name="grasp" pos="0 0 -0.155" xyaxes="0 1 0 1 0 0" group="3"/>
                      <geom type="cylinder" fromto="0 0 0 0 0 -0.045" size="0.037" mass="0.8"/>
                      <geom pos="0 0 -0.062" size="0.015 0.03 0.022"/>
                      <geom pos="-0.05 0 0.006" size="0.016 0.02 0.003"/>
                      <geom pos="-0.078 -0.009 0" size="0.013 0.062 0.015" euler="0 -0.349 0"/>
                      <camera name="wrist" pos="-0.072 0 -0.016" xyaxes="0 1 0 -0.94 0 -0.34" fovy="65"/>
                      <!-- Each finger swings on a parallelogram, which is closed at zero. -->
                      <body name="knuckle" pos="0 0.0306 -0.0659" gravcomp="1">
                        <joint name="gripper" axis="1 0 0"/>
                        <geom fromto="0 0 0 0 0.0248 -0.0198" size="0.005 0.005" mass="0.01"/>
                        <geom fromto="0 0.0248 -0.0198 0 -0.0049 -0.0569" size="0.005 0.005" mass="0.02"/>
                        <body name="finger" pos="0 -0.00486 -0.05694" gravcomp="1">
                          <joint name="fingertip" axis="-1 0 0"/>
                          <geom pos="0 -0.011 -0.008" size="0.01 0.009 0.006" mass="0.02"/>
                          <geom class="pad" pos="0 -0.0227 -0.032" size="0.0095 0.003 0.0187"/>
                        </body>
                      </body>
                      <body name="other_knuckle" pos="0 -0.0306 -0.0659" gravcomp="1">
                        <joint name="follower" axis="-1 0 0"/>
                        <geom fromto="0 0 0 0 -0.0248 -0.0198" size="0.005 0.005" mass="0.01"/>
                        <geom fromto="0 -0.0248 -0.0198 0 0.0049 -0.0569" size="0.005 0.005" mass="0.02"/>
                        <body name="other_finger" pos="0 0.00486 -0.05694" gravcomp="1">
                          <joint name="other_fingertip" axis="1 0 0"/>
                          <geom pos="0 0.011 -0.008" size="0.01 0.009 0.006" mass="0.02"/>
                          <geom class="pad" pos="0 0.0227 -0.032" size="0.0095 0.003 0.0187"/>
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
    </body>
  </worldbody>
  <equality>
    <joint joint1="follower" joint2="gripper" solref="0.01 1" solimp="0.98 0.995 0.001"/>
    <joint joint1="fingertip" joint2="gripper" solref="0.01 1" solimp="0.98 0.995 0.001"/>
    <joint joint1="other_fingertip" joint2="gripper" solref="0.01 1" solimp="0.98 0.995 0.001"/>
  </equality>
  <actuator>
    <!-- DROID's gains for each joint, to which impedance.py adds those for the flange. The gripper
         squeezes with about 20 N, which is a Robotiq's least force and DROID's setting. -->
    <position name="joint1" joint="joint1" kp="40" kv="4"/>
    <position name="joint2" joint="joint2" kp="30" kv="6"/>
    <position name="joint3" joint="joint3" kp="50" kv="5"/>
    <position name="joint4" joint="joint4" kp="25" kv="5"/>
    <position name="joint5" joint="joint5" kp="35" kv="3" class="wrist"/>
    <position name="joint6" joint="joint6" kp="25" kv="2" class="wrist"/>
    <position name="joint7" joint="joint7" kp="10" kv="1" class="wrist"/>
    <position name="gripper" joint="gripper" inheritrange="1" kp="17" kv="0.14" forcerange="-2.2 2.2"/>
  </actuator>
</mujoco>
