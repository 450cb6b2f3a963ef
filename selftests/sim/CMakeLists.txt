# SPDX-License-Identifier: GPL-2.0
find_library(IBMAD_LIBRARY ibmad REQUIRED)
find_package(ZLIB REQUIRED)
add_subdirectory(../shim shim)

add_library(softib-simulator STATIC
  bare_node.cpp
  cable_end.cpp
  fabric.cpp
  hca.cpp
  node.cpp
  protocol.cpp
  rc_flow.cpp
  rc_plan.cpp
  roce_hca.cpp
  segment.cpp
  ud_flow.cpp
  world.cpp)
target_include_directories(softib-simulator PUBLIC .)
target_compile_options(softib-simulator PRIVATE -O1 -g1)
target_link_libraries(softib-simulator PUBLIC softib-protocol)

add_executable(softib-sim-test
  admission_test.cpp
  budget_test.cpp
  cable_test.cpp
  congestion_test.cpp
  fabric_test.cpp
  fault_test.cpp
  insight_test.cpp
  migration_test.cpp
  offer_test.cpp
  operations_test.cpp
  placement_test.cpp
  qos_test.cpp
  rc_test.cpp
  roce_test.cpp
  router_test.cpp
  smp_test.cpp
  srq_test.cpp
  strict_test.cpp
  switch_test.cpp
  timeout_test.cpp
  transit_test.cpp
  uc_test.cpp
  verify_test.cpp
  workload_test.cpp)
target_compile_options(softib-sim-test PRIVATE -O0 -g1)
target_link_libraries(softib-sim-test PRIVATE
  softib-simulator GTest::gtest_main ZLIB::ZLIB ${IBMAD_LIBRARY})
gtest_discover_tests(softib-sim-test TEST_PREFIX sim.)
