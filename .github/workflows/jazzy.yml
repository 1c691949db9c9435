# Builds and tests with colcon on a stock ROS 2 Jazzy image. It has not yet run on GitHub.
name: Jazzy

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  colcon:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    container:
      image: ros:jazzy-ros-base
      # Real-time priority for the safety monitor, and shared memory for camera frames.
      options: --cap-add SYS_NICE --shm-size 1g
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Install the dependencies
        run: |
          apt-get update
          apt-get install -y python3-pip libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri
          rosdep update --rosdistro jazzy
          rosdep install --from-paths . src --ignore-src --rosdistro jazzy -y
          python3 -m pip install --target .deps --require-hashes -r requirements/jazzy.txt
          echo "PYTHONPATH=$PWD/.deps" >> "$GITHUB_ENV"

      - name: Build
        run: |
          source /opt/ros/jazzy/setup.bash
          colcon build --event-handlers console_cohesion+

      - name: Run the launch tests
        run: |
          source install/setup.bash
          colcon test --packages-select rc_bringup --event-handlers console_direct+
          colcon test-result --verbose
