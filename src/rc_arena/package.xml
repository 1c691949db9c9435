<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>rc_arena</name>
  <version>0.1.0</version>
  <description>The ledger, assignments, the blinding relay and the public pages.</description>
  <maintainer email="maintainers@robocolosseum-ros.invalid">robocolosseum-ros maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>python3-certifi</exec_depend>
  <exec_depend>python3-cryptography</exec_depend>
  <exec_depend>python3-filelock</exec_depend>
  <exec_depend>python3-flask</exec_depend>
  <exec_depend>python3-grpcio</exec_depend>
  <exec_depend>python3-jinja2</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-protobuf</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-werkzeug</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>rc_core</exec_depend>
  <exec_depend>rc_ranking</exec_depend>

  <test_depend>python3-psutil</test_depend>
  <test_depend>python3-pytest</test_depend>
  <test_depend>rc_policy_sdk</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
