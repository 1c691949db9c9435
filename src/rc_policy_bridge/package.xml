<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>rc_policy_bridge</name>
  <version>0.1.0</version>
  <description>Sends observations to the relay, and chunks to the safety monitor.</description>
  <maintainer email="maintainers@robocolosseum-ros.invalid">robocolosseum-ros maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>python3-grpcio</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>rc_core</exec_depend>
  <exec_depend>rc_guard</exec_depend>
  <exec_depend>rc_msgs</exec_depend>
  <exec_depend>rc_runtime</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
