# Lets rc_msgs build against ROS 2 from wheels. With a real ROS install it does nothing.

find_package(Python3 REQUIRED COMPONENTS Interpreter)
execute_process(
  COMMAND "${Python3_EXECUTABLE}" -c "import ament_package, importlib.metadata, pathlib
importlib.metadata.version('ros-ament-package')  # fails unless it came as a wheel
print(pathlib.Path(ament_package.__file__).parents[4])"
  OUTPUT_VARIABLE wheel_prefix OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT wheel_prefix)
  return()
endif()

list(PREPEND CMAKE_PREFIX_PATH "${wheel_prefix}")
set(ENV{AMENT_PREFIX_PATH} "${wheel_prefix}")
# The generators run at build time, when the line above no longer applies.
set_property(GLOBAL PROPERTY RULE_LAUNCH_CUSTOM
  "\"${CMAKE_COMMAND}\" -E env \"AMENT_PREFIX_PATH=${wheel_prefix}\"")

# These targets list include folders of the machine that built the wheels, which CMake refuses.
function(forget_foreign_include_folders)
  get_directory_property(targets IMPORTED_TARGETS)
  list(FILTER targets INCLUDE REGEX "__rosidl_generator_py$")
  set_target_properties(${targets} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")
endfunction()
cmake_language(DEFER CALL forget_foreign_include_folders)
