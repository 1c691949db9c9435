<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>rc_bringup</name>
  <version>0.1.0</version>
  <description>Launch files and configs for blinded A/B evaluation of robot policies.</description>
  <maintainer email="maintainers@robocolosseum-ros.invalid">robocolosseum-ros maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>

  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>rc_arena</exec_depend>
  <exec_depend>rc_cli</exec_depend>
  <exec_depend>rc_core</exec_depend>
  <exec_depend>rc_embodiment_drivers</exec_depend>
  <exec_depend>rc_guard</exec_depend>
  <exec_depend>rc_msgs</exec_depend>
  <exec_depend>rc_policy_bridge</exec_depend>
  <exec_depend>rc_policy_sdk</exec_depend>
  <exec_depend>rc_ranking</exec_depend>
  <exec_depend>rc_rating_node</exec_depend>
  <exec_depend>rc_recorder</exec_depend>
  <exec_depend>rc_runtime</exec_depend>
  <exec_depend>rc_safety_monitor</exec_depend>
  <exec_depend>rc_scoring_panel</exec_depend>
  <exec_depend>rc_sim</exec_depend>
  <exec_depend>rc_trial_manager</exec_depend>
  <exec_depend>rmw_fastrtps_cpp</exec_depend>
  <exec_depend>ros2launch</exec_depend>

  <test_depend>launch_testing</test_depend>
  <test_depend>launch_testing_ament_cmake</test_depend>
  <test_depend>python3-psutil</test_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
