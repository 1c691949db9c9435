<!-- A Unitree G1 with Dex3 hands, in primitives. Joint places, axes, ranges and link masses are those
     of Unitree's g1_body29_hand14.urdf. The legs are rigid, and the pelvis glides over the floor.
     At the zero pose every frame is parallel to the table's: x forward, z up. -->
<mujoco model="g1">
  <compiler angle="radian"/>
  <visual><quality numstacks="6"/></visual>
  <default>
    <joint armature="0.05" damping="0.2"/>
    <position kp="700" kv="18" forcerange="-25 25" inheritrange="1"/>
    <geom type="capsule" density="0" rgba="0.78 0.79 0.82 1"/>
    <default class="dark"><geom rgba="0.16 0.16 0.18 1"/></default>
    <default class="base"><velocity kv="4000" forcerange="-150 150"/></default>
    <default class="waist">
      <joint armature="0.3"/>
      <position kp="4000" kv="110" forcerange="-50 50"/>
    </default>
    <default class="wrist">
      <joint armature="0.015" damping="0.05"/>
      <position kp="180" kv="4.5" forcerange="-5 5"/>
    </default>
    <default class="finger">
      <joint armature="0.002" damping="0.06" solreflimit="0.01 1"/>
      <position kp="1.5" kv="0" forcerange="-1.4 1.4"/>
      <geom type="box" rgba="0.26 0.27 0.3 1"/>
      <default class="pad">
        <geom rgba="0.13 0.13 0.15 1" condim="4" friction="1 0.005"/>
        <default class="tip"><geom type="mesh" mesh="fingertip"/></default>
      </default>
      <!-- Twice as stiff, since it opposes two fingers. -->
      <default class="thumb"><position kp="3" kv="0.06"/></default>
    </default>
  </default>
  <asset>
    <!-- Three sections of a rounded fingertip, which points along x. -->
    <mesh name="fingertip" scale="0.001 0.001 0.001" vertex="
      40 -6 -5  40 -4 -10  40 4.5 -10  40 6.5 -5  40 -6 5  40 -4 10  40 4.5 10  40 6.5 5
      48 -3 -4  48 -1 -8  48 4 -8  48 5 -4  48 -3 4  48 -1 8  48 4 8  48 5 4
      51.5 1 -4  51.5 3.5 -4  51.5 1 4  51.5 3.5 4"/>
  </asset>
  <worldbody>
    <body name="pelvis" pos="0 0 0.03">
      <joint name="base_forward" type="slide" axis="1 0 0"/>
      <joint name="base_left" type="slide" axis="0 1 0"/>
      <joint name="base_turn" axis="0 0 1" armature="2"/>
      <geom class="dark" fromto="0 0 -0.055 0 0 -0.09" size="0.056" mass="18"/>
      <geom fromto="0 0.118 -0.115 0.04 0.118 -0.22" size="0.038"/>
      <geom fromto="0.05 0.117 -0.28 0.04 0.116 -0.4" size="0.036"/>
      <geom fromto="0 -0.118 -0.115 0.04 -0.118 -0.22" size="0.038"/>
      <geom fromto="0.05 -0.117 -0.28 0.04 -0.116 -0.4" size="0.036"/>
      <geom fromto="0.025 0.12 -0.44 -0.005 0.12 -0.72" size="0.028"/>
      <geom fromto="0.025 -0.12 -0.44 -0.005 -0.12 -0.72" size="0.028"/>
      <geom class="dark" type="box" pos="0.035 0.12 -0.78" size="0.085 0.028 0.01"/>
      <geom class="dark" type="box" pos="0.035 -0.12 -0.78" size="0.085 0.028 0.01"/>
      <body name="waist" gravcomp="1">
        <joint name="waist_yaw" class="waist" axis="0 0 1" range="-2.618 2.618"/>
        <geom class="dark" type="cylinder" fromto="0 0 0 0 0 0.04" size="0.04" mass="0.3"/>
        <body name="torso" pos="-0.00396 0 0.044" gravcomp="1">
          <joint name="waist_roll" class="waist" axis="1 0 0" range="-0.52 0.52"/>
          <joint name="waist_pitch" class="waist" axis="0 1 0" range="-0.52 0.52"/>
          <geom type="box" pos="0.003 0 0.155" size="0.05 0.078 0.12" mass="7.8"/>
          <geom class="dark" fromto="0 0 0.03 0 0 0.33" size="0.036"/>
          <geom class="dark" fromto="0 0 0.38 0 0 0.425" size="0.056"/>
          <camera name="ego" pos="0.0576 0.0175 0.4299" xyaxes="0 -1 0 0.7385 0 0.6743" fovy="58"/>
          <body name="left_shoulder_pitch" pos="0.00396 0.10022 0.24778" gravcomp="1">
            <joint name="left_shoulder_pitch" axis="0 0.96125 0.27569" range="-3.0892 2.6704"/>
            <geom class="dark" fromto="0 0.028 0 0 0.042 0" size="0.032" mass="0.72"/>
            <body name="left_shoulder_roll" pos="0 0.04034 -0.00282" gravcomp="1">
              <joint name="left_shoulder_roll" axis="1 0 0" range="-1.5882 2.2515"/>
              <geom fromto="0 0.005 -0.005 0 0.006 -0.07" size="0.03" mass="0.64"/>
              <body name="left_upper_arm" pos="0 0.00624 -0.1032" gravcomp="1">
                <joint name="left_shoulder_yaw" axis="0 0 1" range="-2.618 2.618"/>
                <geom fromto="0 0 -0.005 0.014 0 -0.08" size="0.029" mass="0.73"/>
                <body name="left_forearm" pos="0.01578 0 -0.08052" gravcomp="1">
                  <joint name="left_elbow" axis="0 1 0" range="-1.0472 2.0944"/>
                  <geom class="dark" type="cylinder" fromto="0 0.022 0 0 0.033 0" size="0.026"/>
                  <geom fromto="0.04 0.005 -0.005 0.073 0.002 -0.01" size="0.027" mass="0.6"/>
                  <body name="left_wrist_roll" pos="0.1 0.00189 -0.01" childclass="wrist" gravcomp="1">
                    <joint name="left_wrist_roll" axis="1 0 0" range="-1.9722 1.9722"/>
                    <geom class="dark" type="cylinder" fromto="0 0 0 0.038 0 0" size="0.024" mass="0.085"/>
                    <body name="left_wrist_pitch" pos="0.038 0 0" gravcomp="1">
                      <joint name="left_wrist_pitch" axis="0 1 0" range="-1.6144 1.6144"/>
                      <geom fromto="0 0 0 0.046 0 0" size="0.026" mass="0.48"/>
                      <body name="left_hand" pos="0.046 0 0" childclass="finger" gravcomp="1">
                        <joint name="left_wrist_yaw" class="wrist" axis="0 0 1" range="-1.6144 1.6144"/>
                        <site name="left_grasp" pos="0.1245 -0.0825 0" xyaxes="0.0547 0.0239 0 0 0 1" group="3"/>
                        <geom class="dark" fromto="0 0 0 0.04 0 0" size="0.019"/>
                        <geom pos="0.08 0.003 0" size="0.039 0.018 0.034" mass="0.46"/>
                        <body name="left_thumb_0" pos="0.067 0.003 0" gravcomp="1">
                          <joint name="left_thumb_0" axis="0 1 0" range="-1.0472 1.0472"/>
                          <geom pos="0 -0.014 0" size="0.011 0.014 0.01" mass="0.086"/>
                          <body name="left_thumb_1" pos="-0.0025 -0.0193 0" gravcomp="1">
                            <joint name="left_thumb_1" axis="0 0 1" range="-0.7243 1.0472"/>
                            <geom pos="0 -0.022 0" size="0.008 0.026 0.013" mass="0.059"/>
                            <body name="left_thumb_2" pos="0 -0.0458 0" gravcomp="1">
                              <joint name="left_thumb_2" axis="0 0 1" range="0 1.7453"/>
                              <geom class="pad" pos="0 -0.021 0" size="0.0055 0.021 0.008" mass="0.02"/>
                              <geom class="tip" xyaxes="0 -1 0 -1 0 0"/>
                            </body>
                          </body>
                        </body>
                        <body name="left_index_0" pos="0.1192 0.0046 0.0285" gravcomp="1">
                          <joint name="left_index_0" axis="0 0 1" range="-1.5708 0"/>
                          <geom pos="0.023 0 0" size="0.026 0.008 0.013" mass="0.059"/>
                          <body name="left_index_1" pos="0.0458 0 0" gravcomp="1">
                            <joint name="left_index_1" axis="0 0 1" range="-1.7453 0"/>
                            <geom class="pad" pos="0.021 0 0" size="0.021 0.0055 0.008" mass="0.02"/>
                            <geom class="tip"/>
                          </body>
                        </body>
                        <body name="left_middle_0" pos="0.1192 0.0046 -0.0285" gravcomp="1">
                          <joint name="left_middle_0" axis="0 0 1" range="-1.5708 0"/>
                          <geom pos="0.023 0 0" size="0.026 0.008 0.013" mass="0.059"/>
                          <body name="left_middle_1" pos="0.0458 0 0" gravcomp="1">
                            <joint name="left_middle_1" axis="0 0 1" range="-1.7453 0"/>
                            <geom class="pad" pos="0.021 0 0" size="0.021 0.0055 0.008" mass="0.02"/>
                            <geom class="tip"/>
                          </body>
                        </body>
                      </body>
                    </body>
                  </body>
                </body>
              </body>
            </body>
          </body>
          <body name="right_shoulder_pitch" pos="0.00396 -0.10022 0.24778" gravcomp="1">
            <joint name="right_shoulder_pitch" axis="0 0.96125 -0.27569" range="-3.0892 2.6704"/>
            <geom class="dark" fromto="0 -0.028 0 0 -0.042 0" size="0.032" mass="0.72"/>
            <body name="right_shoulder_roll" pos="0 -0.04034 -0.00282" gravcomp="1">
              <joint name="right_shoulder_roll" axis="1 0 0" range="-2.2515 1.5882"/>
              <geom fromto="0 -0.005 -0.005 0 -0.006 -0.07" size="0.03" mass="0.64"/>
              <body name="right_upper_arm" pos="0 -0.00624 -0.1032" gravcomp="1">
                <joint name="right_shoulder_yaw" axis="0 0 1" range="-2.618 2.618"/>
                <geom fromto="0 0 -0.005 0.014 0 -0.08" size="0.029" mass="0.73"/>
                <body name="right_forearm" pos="0.01578 0 -0.08052" gravcomp="1">
                  <joint name="right_elbow" axis="0 1 0" range="-1.0472 2.0944"/>
                  <geom class="dark" type="cylinder" fromto="0 -0.022 0 0 -0.033 0" size="0.026"/>
                  <geom fromto="0.04 -0.005 -0.005 0.073 -0.002 -0.01" size="0.027" mass="0.6"/>
                  <body name="right_wrist_roll" pos="0.1 -0.00189 -0.01" childclass="wrist" gravcomp="1">
                    <joint name="right_wrist_roll" axis="1 0 0" range="-1.9722 1.9722"/>
                    <geom class="dark" type="cylinder" fromto="0 0 0 0.038 0 0" size="0.024" mass="0.085"/>
                    <body name="right_wrist_pitch" pos="0.038 0 0" gravcomp="1">
                      <joint name="right_wrist_pitch" axis="0 1 0" range="-1.6144 1.6144"/>
                      <geom fromto="0 0 0 0.046 0 0" size="0.026" mass="0.48"/>
                      <body name="right_hand" pos="0.046 0 0" childclass="finger" gravcomp="1">
                        <joint name="right_wrist_yaw" class="wrist" axis="0 0 1" range="-1.6144 1.6144"/>
                        <site name="right_grasp" pos="0.1245 0.0825 0" xyaxes="0.0547 -0.0239 0 0 0 -1" group="3"/>
                        <geom class="dark" fromto="0 0 0 0.04 0 0" size="0.019"/>
                        <geom pos="0.08 -0.003 0" size="0.039 0.018 0.034" mass="0.46"/>
                        <body name="right_thumb_0" pos="0.067 -0.003 0" gravcomp="1">
                          <joint name="right_thumb_0" axis="0 1 0" range="-1.0472 1.0472"/>
                          <geom pos="0 0.014 0" size="0.011 0.014 0.01" mass="0.086"/>
                          <body name="right_thumb_1" pos="-0.0025 0.0193 0" gravcomp="1">
                            <joint name="right_thumb_1" axis="0 0 1" range="-1.0472 0.7243"/>
                            <geom pos="0 0.022 0" size="0.008 0.026 0.013" mass="0.059"/>
                            <body name="right_thumb_2" pos="0 0.0458 0" gravcomp="1">
                              <joint name="right_thumb_2" axis="0 0 1" range="-1.7453 0"/>
                              <geom class="pad" pos="0 0.021 0" size="0.0055 0.021 0.008" mass="0.02"/>
                              <geom class="tip" xyaxes="0 1 0 -1 0 0"/>
                            </body>
                          </body>
                        </body>
                        <body name="right_index_0" pos="0.1192 -0.0046 0.0285" gravcomp="1">
                          <joint name="right_index_0" axis="0 0 1" range="0 1.5708"/>
                          <geom pos="0.023 0 0" size="0.026 0.008 0.013" mass="0.059"/>
                          <body name="right_index_1" pos="0.0458 0 0" gravcomp="1">
                            <joint name="right_index_1" axis="0 0 1" range="0 1.7453"/>
                            <geom class="pad" pos="0.021 0 0" size="0.021 0.0055 0.008" mass="0.02"/>
                            <geom class="tip" xyaxes="1 0 0 0 -1 0"/>
                          </body>
                        </body>
                        <body name="right_middle_0" pos="0.1192 -0.0046 -0.0285" gravcomp="1">
                          <joint name="right_middle_0" axis="0 0 1" range="0 1.5708"/>
                          <geom pos="0.023 0 0" size="0.026 0.008 0.013" mass="0.059"/>
                          <body name="right_middle_1" pos="0.0458 0 0" gravcomp="1">
                            <joint name="right_middle_1" axis="0 0 1" range="0 1.7453"/>
                            <geom class="pad" pos="0.021 0 0" size="0.021 0.0055 0.008" mass="0.02"/>
                            <geom class="tip" xyaxes="1 0 0 0 -1 0"/>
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
    </body>
  </worldbody>
  <actuator>
    <position name="left_shoulder_pitch" joint="left_shoulder_pitch"/>
    <position name="left_shoulder_roll" joint="left_shoulder_roll"/>
    <position name="left_shoulder_yaw" joint="left_shoulder_yaw"/>
    <position name="left_elbow" joint="left_elbow"/>
    <position name="left_wrist_roll" joint="left_wrist_roll" class="wrist"/>
    <position name="left_wrist_pitch" joint="left_wrist_pitch" class="wrist"/>
    <position name="left_wrist_yaw" joint="left_wrist_yaw" class="wrist"/>
    <position name="left_index_0" joint="left_index_0" class="finger"/>
    <position name="left_index_1" joint="left_index_1" class="finger"/>
    <position name="left_middle_0" joint="left_middle_0" class="finger"/>
    <position name="left_middle_1" joint="left_middle_1" class="finger"/>
    <position name="left_thumb_0" joint="left_thumb_0" class="thumb"/>
    <position name="left_thumb_1" joint="left_thumb_1" class="thumb"/>
    <position name="left_thumb_2" joint="left_thumb_2" class="thumb"/>
    <position name="right_shoulder_pitch" joint="right_shoulder_pitch"/>
    <position name="right_shoulder_roll" joint="right_shoulder_roll"/>
    <position name="right_shoulder_yaw" joint="right_shoulder_yaw"/>
    <position name="right_elbow" joint="right_elbow"/>
    <position name="right_wrist_roll" joint="right_wrist_roll" class="wrist"/>
    <position name="right_wrist_pitch" joint="right_wrist_pitch" class="wrist"/>
    <position name="right_wrist_yaw" joint="right_wrist_yaw" class="wrist"/>
    <position name="right_index_0" joint="right_index_0" class="finger"/>
    <position name="right_index_1" joint="right_index_1" class="finger"/>
    <position name="right_middle_0" joint="right_middle_0" class="finger"/>
    <position name="right_middle_1" joint="right_middle_1" class="finger"/>
    <position name="right_thumb_0" joint="right_thumb_0" class="thumb"/>
    <position name="right_thumb_1" joint="right_thumb_1" class="thumb"/>
    <position name="right_thumb_2" joint="right_thumb_2" class="thumb"/>
    <position name="waist_yaw" joint="waist_yaw" class="waist"/>
    <position name="waist_roll" joint="waist_roll" class="waist"/>
    <position name="waist_pitch" joint="waist_pitch" class="waist"/>
    <velocity name="base_forward" joint="base_forward" class="base"/>
    <velocity name="base_left" joint="base_left" class="base"/>
    <velocity name="base_turn" joint="base_turn" class="base" kv="600" forcerange="-60 60"/>
  </actuator>
</mujoco>
