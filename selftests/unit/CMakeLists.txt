# SPDX-License-Identifier: GPL-2.0
# Unit tests of the module's protocol code, run in user space.
find_library(IBMAD_LIBRARY ibmad REQUIRED)

find_package(ZLIB REQUIRED)

add_executable(softib-unit-test
  dcqcn_test.cpp
  link_test.cpp
  mgmt_test.cpp
  transport_test.cpp
  wire_test.cpp)
target_compile_options(softib-unit-test PRIVATE -O0 -g1)
target_compile_definitions(softib-unit-test PRIVATE
  HARDWARE_PACKETS="${PROJECT_SOURCE_DIR}/../shared/vectors/hardware-packets.txt")
target_link_libraries(softib-unit-test PRIVATE softib-simulator GTest::gtest_main ZLIB::ZLIB
  ${IBMAD_LIBRARY})
gtest_discover_tests(softib-unit-test TEST_PREFIX unit.)
