# SPDX-License-Identifier: GPL-2.0
# Benchmarks of the module's protocol code, run in user space.
find_package(benchmark REQUIRED)

add_executable(softib-native-bench EXCLUDE_FROM_ALL benchmarks.cpp hca_pair.cpp)
target_link_libraries(softib-native-bench PRIVATE softib-protocol-fast benchmark::benchmark_main)
target_include_directories(softib-native-bench PRIVATE ../../sim)
