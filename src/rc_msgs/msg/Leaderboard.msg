std_msgs/Header header
Board[] boards
