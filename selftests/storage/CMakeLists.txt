# SPDX-License-Identifier: GPL-2.0
# softib-disk-check, which the scripts that test storage protocols run.
find_package(Threads REQUIRED)

add_executable(softib-disk-check disk_check.cpp)
target_link_libraries(softib-disk-check PRIVATE Threads::Threads)
softib_install_guest_test(softib-disk-check)
