# SPDX-License-Identifier: GPL-2.0
# The stress programs, and the library that softib-fail-each shares with them.
find_package(Threads REQUIRED)

add_compile_options(-O1 -g1)
add_library(softib-stress STATIC netlink_requests.cpp checked_connection.cpp traffic.cpp)
target_link_libraries(softib-stress PUBLIC softib-netlink softib-test-support Threads::Threads)

add_executable(softib-smp-flood smp_flood.cpp)
target_link_libraries(softib-smp-flood PRIVATE ibumad)
add_executable(softib-soak soak.cpp)
add_executable(softib-teardown testbed.cpp teardown.cpp)
foreach(program softib-smp-flood softib-soak softib-teardown)
  target_link_libraries(${program} PRIVATE softib-stress)
  softib_install_guest_test(${program})
endforeach()
