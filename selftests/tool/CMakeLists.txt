# SPDX-License-Identifier: GPL-2.0
# The tool itself is sanitized in this build, so that its sources are compiled only once.
target_link_libraries(softib-tool-core PUBLIC softib-sanitizers)
target_compile_options(softib-tool-core PUBLIC -O0 -g1)
target_compile_definitions(softib-tool-core PUBLIC _GLIBCXX_ASSERTIONS)

add_executable(softib-tool-small-heap ${PROJECT_SOURCE_DIR}/userspace/tool/main.cpp small_heap.cpp)
target_link_libraries(softib-tool-small-heap PRIVATE softib-tool-core)

add_executable(softib-tool-test
  aliases_test.cpp
  command_test.cpp
  completion_test.cpp
  config_test.cpp
  container_test.cpp
  diagnostics_test.cpp
  directives_test.cpp
  doctor_test.cpp
  fake_module.cpp
  key_test.cpp
  plan_test.cpp
  show_test.cpp
  snapshots.cpp
  subnet_test.cpp
  text_file_test.cpp
  topology_property_test.cpp
  topology_read_test.cpp
  topology_rows_test.cpp
  watch_test.cpp)
add_dependencies(softib-tool-test softib-tool softib-tool-small-heap)
target_compile_definitions(softib-tool-test PRIVATE SOFTIB_TOOL="$<TARGET_FILE:softib-tool>"
  SOFTIB_SMALL_HEAP_TOOL="$<TARGET_FILE:softib-tool-small-heap>")
target_link_libraries(softib-tool-test PRIVATE softib-tool-core GTest::gmock GTest::gtest_main)
gtest_discover_tests(softib-tool-test TEST_PREFIX tool. PROPERTIES TIMEOUT 120)
