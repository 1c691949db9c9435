<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>rc_cli</name>
  <version>0.1.0</version>
  <description>The colosseum command, and the description of which processes make a site.</description>
  <maintainer email="maintainers@robocolosseum-ros.invalid">robocolosseum-ros maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>python3-click</exec_depend>
  <exec_depend>python3-grpcio</exec_depend>
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-psutil</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-tabulate</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>rc_arena</exec_depend>
  <exec_depend>rc_core</exec_depend>
  <exec_depend>rc_embodiment_drivers</exec_depend>
  <exec_depend>rc_guard</exec_depend>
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

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
