cmake_minimum_required(VERSION 3.20)
project(rc_bringup NONE)

find_package(ament_cmake REQUIRED)

install(DIRECTORY launch config DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

if(BUILD_TESTING)
  # Absent where ROS 2 comes from wheels.
  find_package(launch_testing_ament_cmake QUIET)
  if(launch_testing_ament_cmake_FOUND)
    foreach(name demo site)
      add_launch_test(test/launch_files/test_${name}_launch.py TIMEOUT 300
        ENV ROS_DOMAIN_ID=77 APPEND_ENV PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/test)
    endforeach()
  endif()
endif()

ament_package()
