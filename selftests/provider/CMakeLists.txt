# SPDX-License-Identifier: GPL-2.0
# Runs against the device that SOFTIB_DEVICE names (ib0 by default), whose port must be Active.
add_executable(softib-provider-test
  device_test.cpp
  extended_test.cpp
  fixture.cpp
  loaded_release_test.cpp
  newer_verbs_test.cpp
  offloads_test.cpp
  queues_test.cpp
  system_call_test.cpp
  system_call_tracer.cpp)
# newer_verbs_test.cpp calls these directly.
set(provider ${PROJECT_SOURCE_DIR}/userspace/provider)
target_sources(softib-provider-test PRIVATE
  ${provider}/abi/uverbs.cpp
  ${provider}/verbs/comp_cntr.cpp
  ${provider}/verbs/device.cpp
  ${provider}/verbs/mr.cpp)
target_compile_options(softib-provider-test PRIVATE -O0)
target_link_libraries(softib-provider-test PRIVATE
  softib-provider-headers softib-test-support GTest::gtest_main)
softib_install_guest_test(softib-provider-test)
