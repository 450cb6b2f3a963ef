# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
# Finds libibverbs, as the target softib-ibverbs, and the directories in which it looks for
# providers. The provider needs only its headers, and serves other releases too.
find_library(IBVERBS_LIBRARY ibverbs)
find_path(IBVERBS_INCLUDE_DIR infiniband/verbs.h)
if(NOT IBVERBS_LIBRARY OR NOT IBVERBS_INCLUDE_DIR)
  message(FATAL_ERROR "libibverbs was not found. Install libibverbs-dev, or run `make deps`.")
endif()

file(STRINGS ${IBVERBS_INCLUDE_DIR}/infiniband/verbs.h ibverbs_has_release_36
  REGEX "ibv_query_qp_data_in_order")
if(NOT ibverbs_has_release_36)
  message(FATAL_ERROR "The headers in ${IBVERBS_INCLUDE_DIR} are older than rdma-core 36, which "
                      "the softib provider needs. Install a newer libibverbs-dev.")
endif()

add_library(softib-ibverbs INTERFACE)
target_link_libraries(softib-ibverbs INTERFACE ${IBVERBS_LIBRARY})
target_include_directories(softib-ibverbs SYSTEM INTERFACE ${IBVERBS_INCLUDE_DIR})

file(REAL_PATH ${IBVERBS_LIBRARY} ibverbs_file)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ibverbs_file})

# libibverbs has its search paths built in, so the install prefix plays no part.
file(STRINGS ${ibverbs_file} ibverbs_pattern REGEX "^/.*/lib%s-rdmav[0-9]+\\.so$" LIMIT_COUNT 1)
if(ibverbs_pattern)
  cmake_path(GET ibverbs_pattern PARENT_PATH ibverbs_provider_dir)
else()
  cmake_path(GET ibverbs_file PARENT_PATH ibverbs_provider_dir)
endif()
file(STRINGS ${ibverbs_file} ibverbs_driver_dir REGEX "^/.*/libibverbs\\.d$" LIMIT_COUNT 1)
if(NOT ibverbs_driver_dir)
  set(ibverbs_driver_dir /etc/libibverbs.d)
endif()
cmake_path(GET ibverbs_file PARENT_PATH ibverbs_dir)
set(SOFTIB_LIBRARY_DIR ${ibverbs_dir} CACHE PATH "Where libsoftibdv goes")
set(SOFTIB_PROVIDER_DIR ${ibverbs_provider_dir} CACHE PATH "Where libibverbs looks for providers")
set(SOFTIB_DRIVER_FILE_DIR ${ibverbs_driver_dir} CACHE PATH "Where libibverbs looks for their names")
