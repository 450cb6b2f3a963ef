# SPDX-License-Identifier: GPL-2.0
# Runs against the device that SOFTIB_DEVICE names (ib0 by default), whose port must be Active.
add_executable(softib-provider-test
  device_test.cpp
  extended_test.cpp
  fixture.cpp
  queues_test.cpp
  system_call_test.cpp
  system_call_tracer.cpp)
target_compile_options(softib-provider-test PRIVATE -O0)
target_link_libraries(softib-provider-test PRIVATE
  softib-provider-headers softib-test-support GTest::gtest_main)
softib_install_guest_test(softib-provider-test)
