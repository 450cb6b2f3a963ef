# SPDX-License-Identifier: GPL-2.0
# Fails each kernel allocation in turn. fault-injection/allocations.sh in selftests/kselftest runs it.
add_executable(softib-fail-each resource_counts.cpp fail_each.cpp objects.cpp)
target_compile_options(softib-fail-each PRIVATE -O1 -g1)
target_link_libraries(softib-fail-each PRIVATE softib-stress)
softib_install_guest_test(softib-fail-each)
