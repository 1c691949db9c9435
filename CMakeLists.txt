cmake_minimum_required(VERSION 3.20)
project(rc_bringup NONE)

find_package(ament_cmake REQUIRED)

install(DIRECTORY launch config DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  ament_add_pytest_test(launch_tests test/test_launch.py TIMEOUT 600)
endif()

ament_package()
