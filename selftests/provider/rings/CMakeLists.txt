# SPDX-License-Identifier: GPL-2.0
# The provider's tests that need no device.
add_executable(softib-provider-rings-test
  cq_test.cpp
  wq_test.cpp
  wqe_test.cpp
  ${PROJECT_SOURCE_DIR}/userspace/provider/rings/cq.cpp)
target_compile_options(softib-provider-rings-test PRIVATE -O0)
target_link_libraries(softib-provider-rings-test PRIVATE
  softib-provider-headers softib-sanitizers GTest::gtest_main)
gtest_discover_tests(softib-provider-rings-test TEST_PREFIX provider. PROPERTIES TIMEOUT 120)

add_subdirectory(../loading loading)
