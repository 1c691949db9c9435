<!-- Two arms, as far apart as on I2RT's station. -->
<mujoco model="yam">
  <compiler angle="radian"/>
  <asset>
    <model name="arm" file="yam_arm.xml"/>
  </asset>
  <worldbody>
    <frame pos="0 0.305 0"><attach model="arm" body="base" prefix="left_"/></frame>
    <frame pos="0 -0.305 0"><attach model="arm" body="base" prefix="right_"/></frame>
  </worldbody>
</mujoco>
