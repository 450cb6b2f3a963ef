# SPDX-License-Identifier: GPL-2.0
# Tests of how the provider is loaded, and of what it needs and exports. They need no device.
add_library(softib-mock-libibverbs MODULE mock_libibverbs.cpp)
set_target_properties(softib-mock-libibverbs PROPERTIES OUTPUT_NAME ibverbs-0a1b2c3d)
target_link_libraries(softib-mock-libibverbs PRIVATE softib-provider-headers)
target_link_options(softib-mock-libibverbs PRIVATE LINKER:--as-needed)

add_executable(softib-provider-loading-test loading_test.cpp)
add_dependencies(softib-provider-loading-test softib-mock-libibverbs softib-provider)
target_compile_options(softib-provider-loading-test PRIVATE -O0)
target_compile_definitions(softib-provider-loading-test PRIVATE
  MOCK_LIBIBVERBS="$<TARGET_FILE:softib-mock-libibverbs>"
  PROVIDER="$<TARGET_FILE:softib-provider>")
target_link_libraries(softib-provider-loading-test PRIVATE GTest::gtest_main)
gtest_discover_tests(softib-provider-loading-test TEST_PREFIX provider. PROPERTIES TIMEOUT 120)

add_test(NAME provider.NeedsOnlyAnOldGlibc
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-needs $<TARGET_FILE:softib-provider>)

add_test(NAME provider.ExportsOnlyDirectVerbs
  COMMAND ${CMAKE_NM} --dynamic --defined-only $<TARGET_FILE:softib-provider>)
set_tests_properties(provider.ExportsOnlyDirectVerbs PROPERTIES
  PASS_REGULAR_EXPRESSION "^([0-9a-f]+ (A SOFTIBDV_1.0|T softibdv_[a-z_]+@@SOFTIBDV_1.0)\n)+$")

set(old_headers ${CMAKE_CURRENT_BINARY_DIR}/old-headers)
file(WRITE ${old_headers}/infiniband/verbs.h "")
add_test(NAME provider.RefusesOldHeaders COMMAND ${CMAKE_COMMAND} -G ${CMAKE_GENERATOR}
  -S ${PROJECT_SOURCE_DIR} -B ${old_headers}/build -DIBVERBS_INCLUDE_DIR=${old_headers})
string(REPLACE " " "[ \n]+" message "CMake Error.*are older than rdma-core 36")
set_tests_properties(provider.RefusesOldHeaders PROPERTIES PASS_REGULAR_EXPRESSION "${message}")
