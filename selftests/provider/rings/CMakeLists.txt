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

add_test(NAME provider.LoadsNoOtherLibrary
  COMMAND ${CMAKE_READELF} --dynamic $<TARGET_FILE:softib-provider>)
set_tests_properties(provider.LoadsNoOtherLibrary PROPERTIES
  PASS_REGULAR_EXPRESSION "libibverbs" FAIL_REGULAR_EXPRESSION "libstdc|libgcc|libm\\.")

add_test(NAME provider.ExportsOnlyDirectVerbs
  COMMAND ${CMAKE_NM} --dynamic --defined-only $<TARGET_FILE:softib-provider>)
set_tests_properties(provider.ExportsOnlyDirectVerbs PROPERTIES
  PASS_REGULAR_EXPRESSION "^([0-9a-f]+ (A SOFTIBDV_1.0|T softibdv_[a-z_]+@@SOFTIBDV_1.0)\n)+$")

function(expect_libibverbs_refused name file abi message)
  set(directory ${CMAKE_CURRENT_BINARY_DIR}/${name})
  file(WRITE ${directory}/${file} "IBVERBS_PRIVATE_${abi}\n")
  add_test(NAME provider.${name} COMMAND ${CMAKE_COMMAND} -G ${CMAKE_GENERATOR}
    -S ${PROJECT_SOURCE_DIR} -B ${directory}/build -DIBVERBS_LIBRARY=${directory}/${file})
  string(REPLACE " " "[ \n]+" wrapped_message "CMake Error.*${message}")
  set_tests_properties(provider.${name} PROPERTIES PASS_REGULAR_EXPRESSION "${wrapped_message}")
endfunction()
expect_libibverbs_refused(RefusesUnknownAbi libibverbs.so.1.14.56.0 35
  "is from rdma-core 56 and has private ABI \"35\"")
expect_libibverbs_refused(RefusesNewRelease libibverbs.so.1.18.999.0 65
  "private ABIs of rdma-core 39 to [0-9]+, but .* is from rdma-core 999")
expect_libibverbs_refused(RefusesOldRelease libibverbs.so.1.12.35.0 34 "is from rdma-core 35")
expect_libibverbs_refused(RefusesUnnamedRelease libibverbs.so.1 34 "does not tell which rdma-core")
