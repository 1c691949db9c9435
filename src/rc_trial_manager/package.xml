<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>rc_trial_manager</name>
  <version>0.1.0</version>
  <description>The trial's state machine, its journal and its outbox.</description>
  <maintainer email="maintainers@robocolosseum-ros.invalid">robocolosseum-ros maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>python3-filelock</exec_depend>
  <exec_depend>python3-grpcio</exec_depend>
  <exec_depend>rc_core</exec_depend>
  <exec_depend>rc_msgs</exec_depend>
  <exec_depend>rc_runtime</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
