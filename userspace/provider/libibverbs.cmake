# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Finds libibverbs, as the target softib-ibverbs, and refuses one that the provider does not fit.
find_library(IBVERBS_LIBRARY ibverbs)
find_path(IBVERBS_INCLUDE_DIR infiniband/verbs.h)
if(NOT IBVERBS_LIBRARY OR NOT IBVERBS_INCLUDE_DIR)
  message(FATAL_ERROR "libibverbs was not found. Install libibverbs-dev, or run `make deps`.")
endif()

add_library(softib-ibverbs INTERFACE)
target_link_libraries(softib-ibverbs INTERFACE ${IBVERBS_LIBRARY})
target_include_directories(softib-ibverbs SYSTEM INTERFACE ${IBVERBS_INCLUDE_DIR})

file(REAL_PATH ${IBVERBS_LIBRARY} ibverbs_file)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ibverbs_file})

file(STRINGS ${ibverbs_file} ibverbs_abi REGEX "^IBVERBS_PRIVATE_[0-9]+$" LIMIT_COUNT 1)
string(REPLACE IBVERBS_PRIVATE_ "" ibverbs_abi "${ibverbs_abi}")
if(NOT ibverbs_abi EQUAL 34)
  message(FATAL_ERROR "The softib provider needs libibverbs' private ABI 34 (rdma-core 39 to 56), "
                      "but ${ibverbs_file} has private ABI \"${ibverbs_abi}\".")
endif()

# The table of verbs changed within ABI 34. The file is libibverbs.so.1.MINOR.RELEASE.PATCH.
if(ibverbs_file MATCHES "\\.so\\.1\\.[0-9]+\\.([0-9]+)\\.[0-9]+$" AND CMAKE_MATCH_1 LESS 39)
  message(FATAL_ERROR "The softib provider needs rdma-core 39 to 56, "
                      "but ${ibverbs_file} is from rdma-core ${CMAKE_MATCH_1}.")
endif()

# libibverbs has its search paths built in, so the install prefix plays no part.
file(STRINGS ${ibverbs_file} ibverbs_pattern REGEX "^/.*/lib%s-rdmav34\\.so$" LIMIT_COUNT 1)
if(ibverbs_pattern)
  cmake_path(GET ibverbs_pattern PARENT_PATH ibverbs_provider_dir)
else()
  cmake_path(GET ibverbs_file PARENT_PATH ibverbs_provider_dir)
endif()
set(SOFTIB_PROVIDER_DIR ${ibverbs_provider_dir} CACHE PATH "Where libibverbs looks for providers")
set(SOFTIB_DRIVER_FILE_DIR /etc/libibverbs.d CACHE PATH "Where libibverbs looks for their names")
