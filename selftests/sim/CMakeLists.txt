# SPDX-License-Identifier: GPL-2.0
# The simulator, which runs the module's protocol in user space, and its tests.
find_library(IBMAD_LIBRARY ibmad REQUIRED)
find_package(ZLIB REQUIRED)
add_subdirectory(../shim shim)

add_library(softib-simulator STATIC
  simulator/bottleneck.cpp
  simulator/cable_end.cpp
  simulator/ethernet.cpp
  simulator/fabric.cpp
  simulator/hca.cpp
  simulator/link_only_node.cpp
  simulator/node.cpp
  simulator/pager.cpp
  simulator/protocol.cpp
  simulator/roce_hca.cpp
  simulator/simulation.cpp
  workloads/rc_flow.cpp
  workloads/rc_flow_plan.cpp
  workloads/tcp_flow.cpp
  workloads/ud_flow.cpp)
target_include_directories(softib-simulator PUBLIC .)
target_compile_options(softib-simulator PRIVATE -O1 -g1)
target_link_libraries(softib-simulator PUBLIC softib-protocol)

add_executable(softib-sim-test
  tests/diagnostics/bit_errors_test.cpp
  tests/diagnostics/fault_injection_test.cpp
  tests/diagnostics/qp_diagnostics_test.cpp
  tests/diagnostics/strict_mode_test.cpp
  tests/fabric/adaptive_routing_test.cpp
  tests/fabric/congestion_test.cpp
  tests/fabric/hca_smp_test.cpp
  tests/fabric/qos_test.cpp
  tests/fabric/router_test.cpp
  tests/fabric/switch_management_test.cpp
  tests/fabric/switch_passthrough_test.cpp
  tests/fabric/switch_traffic_test.cpp
  tests/link/cable_test.cpp
  tests/link/congestion_control_test.cpp
  tests/link/election_test.cpp
  tests/link/path_test.cpp
  tests/link/rates_test.cpp
  tests/link/switch_discovery_test.cpp
  tests/transport/ack_timeout_test.cpp
  tests/transport/atomic_and_key_ops_test.cpp
  tests/transport/comp_cntr_test.cpp
  tests/transport/engine_budget_test.cpp
  tests/transport/mixed_workload_test.cpp
  tests/transport/mr_gaps_test.cpp
  tests/transport/packet_validation_test.cpp
  tests/transport/paging_test.cpp
  tests/transport/path_migration_test.cpp
  tests/transport/persistent_flush_test.cpp
  tests/transport/rc_test.cpp
  tests/transport/roce_test.cpp
  tests/transport/shard_test.cpp
  tests/transport/srq_test.cpp
  tests/transport/tag_matching_test.cpp
  tests/transport/uc_test.cpp
  tests/transport/verify_test.cpp
  tests/transport/write_placement_test.cpp)
target_compile_options(softib-sim-test PRIVATE -O0 -g1)
target_link_libraries(softib-sim-test PRIVATE
  softib-simulator GTest::gtest_main ZLIB::ZLIB ${IBMAD_LIBRARY})
gtest_discover_tests(softib-sim-test TEST_PREFIX sim.)
