# SPDX-License-Identifier: GPL-2.0
# Benchmarks of the module's protocol code, run in user space.
find_package(benchmark REQUIRED)
find_library(DEFLATE_LIBRARY deflate REQUIRED)
find_library(ISAL_LIBRARY isal REQUIRED)

add_executable(softib-native-bench EXCLUDE_FROM_ALL benchmarks.cpp hca_pair.cpp memory_carrier.cpp)
target_link_libraries(softib-native-bench PRIVATE softib-protocol-fast benchmark::benchmark_main
  ${DEFLATE_LIBRARY} ${ISAL_LIBRARY})
target_include_directories(softib-native-bench PRIVATE ../../sim)
