<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>rc_sim</name>
  <version>0.1.0</version>
  <description>MuJoCo robots and scenes, scripted policies and a scripted operator.</description>
  <maintainer email="maintainers@robocolosseum-ros.invalid">robocolosseum-ros maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>python3-click</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-tabulate</exec_depend>
  <exec_depend>rc_core</exec_depend>
  <exec_depend>rc_embodiment_drivers</exec_depend>
  <exec_depend>rc_msgs</exec_depend>
  <exec_depend>rc_policy_bridge</exec_depend>
  <exec_depend>rc_policy_sdk</exec_depend>
  <exec_depend>rc_runtime</exec_depend>
  <exec_depend>rc_safety_monitor</exec_depend>
  <exec_depend>rc_trial_manager</exec_depend>
  <exec_depend>rclpy</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
