# SPDX-License-Identifier: GPL-2.0
# softib-probe, which bench/take-samples runs in a guest.
add_executable(softib-probe probe.cpp)
target_link_libraries(softib-probe PRIVATE softib-test-support)
softib_install_guest_test(softib-probe)
