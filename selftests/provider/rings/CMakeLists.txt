# SPDX-License-Identifier: GPL-2.0
# The provider's tests that need no device.
add_executable(softib-provider-rings-test
  completion_queue_test.cpp
  format_test.cpp
  work_queue_test.cpp
  ${PROJECT_SOURCE_DIR}/userspace/provider/rings/completion_queue.cpp)
target_compile_options(softib-provider-rings-test PRIVATE -O0)
target_link_libraries(softib-provider-rings-test PRIVATE
  softib-provider-headers softib-sanitizers GTest::gtest_main)
gtest_discover_tests(softib-provider-rings-test TEST_PREFIX provider. PROPERTIES TIMEOUT 120)

add_test(NAME provider.LoadsNoOtherLibrary
  COMMAND ${CMAKE_READELF} --dynamic $<TARGET_FILE:softib-provider>)
set_tests_properties(provider.LoadsNoOtherLibrary PROPERTIES
  PASS_REGULAR_EXPRESSION "libibverbs" FAIL_REGULAR_EXPRESSION "libstdc|libgcc|libm\\.")

add_test(NAME provider.ExportsNothing
  COMMAND ${CMAKE_NM} --dynamic --defined-only $<TARGET_FILE:softib-provider>)
set_tests_properties(provider.ExportsNothing PROPERTIES FAIL_REGULAR_EXPRESSION "[0-9a-f]+ [A-Za-z] ")

function(expect_libibverbs_refused name file abi message)
  set(directory ${CMAKE_CURRENT_BINARY_DIR}/${name})
  file(WRITE ${directory}/${file} "IBVERBS_PRIVATE_${abi}\n")
  add_test(NAME provider.${name} COMMAND ${CMAKE_COMMAND} -G ${CMAKE_GENERATOR}
    -S ${PROJECT_SOURCE_DIR} -B ${directory}/build -DIBVERBS_LIBRARY=${directory}/${file})
  string(REPLACE " " "[ \n]+" wrapped_message "CMake Error.*${message}")
  set_tests_properties(provider.${name} PROPERTIES PASS_REGULAR_EXPRESSION "${wrapped_message}")
endfunction()
expect_libibverbs_refused(RefusesNewerAbi libibverbs.so.1.15.59.0 59 "has private ABI \"59\"")
expect_libibverbs_refused(RefusesOldRelease libibverbs.so.1.12.35.0 34 "is from rdma-core 35")
