# colcon stops at the first package that it finds, and the root is one: name src as well.
build: &paths
  base-paths: [., src]
test: *paths
list: *paths
graph: *paths
