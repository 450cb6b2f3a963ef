# SPDX-License-Identifier: GPL-2.0
# The netlink client of the tool, which the tests that run in guests link too.
find_library(MNL_LIBRARY mnl REQUIRED)

add_library(softib-netlink STATIC family.cpp message.cpp rdma.cpp socket.cpp)
target_include_directories(softib-netlink PUBLIC ..)
target_link_libraries(softib-netlink PUBLIC softib-uapi fmt::fmt PRIVATE ${MNL_LIBRARY})
