# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
include(GNUInstallDirs)
include(libibverbs.cmake)

add_library(softib-provider-headers INTERFACE)
target_include_directories(softib-provider-headers INTERFACE .)
target_link_libraries(softib-provider-headers INTERFACE softib-uapi softib-ibverbs)
# The offsets that the module gives for mmap() have 64 bits, also in a 32-bit program.
target_compile_definitions(softib-provider-headers INTERFACE _FILE_OFFSET_BITS=64)

# One library is both the provider and libsoftibdv, so the two always agree.
add_library(softib-provider SHARED
  abi/layout.cpp
  abi/libibverbs.cpp
  abi/uverbs.cpp
  driver.cpp
  rings/cq.cpp
  softibdv.cpp
  verbs/ah.cpp
  verbs/comp_cntr.cpp
  verbs/context.cpp
  verbs/cq.cpp
  verbs/device.cpp
  verbs/dm.cpp
  verbs/domains.cpp
  verbs/lazy_doorbell.cpp
  verbs/mr.cpp
  verbs/qp.cpp
  verbs/qp_modify.cpp
  verbs/qp_post.cpp
  verbs/qp_wr.cpp
  verbs/srq.cpp)
target_link_libraries(softib-provider PRIVATE softib-provider-headers)
target_include_directories(softib-provider SYSTEM PUBLIC include)

add_library(softib-libdl-stub SHARED abi/libdl_stub.cpp)
set_target_properties(softib-libdl-stub PROPERTIES NO_SONAME ON)
target_link_options(softib-libdl-stub PRIVATE LINKER:-soname,libdl.so.2)

# libibverbs loads every provider into every verbs program, so this one needs only glibc 2.17. It
# stays loaded, because libibverbs keeps pointers into it.
target_compile_options(softib-provider PRIVATE -fno-exceptions -fno-rtti)
target_link_libraries(softib-provider PRIVATE softib-libdl-stub)
target_link_options(softib-provider PRIVATE -static-libgcc LINKER:-z,nodelete
  LINKER:--as-needed,--no-undefined,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(softib-provider PROPERTIES
  OUTPUT_NAME softibdv
  SOVERSION 1
  SKIP_BUILD_RPATH ON
  CXX_VISIBILITY_PRESET hidden
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# libibverbs loads libsoftib-rdmavN.so, where N is the number of its private ABI.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS abi/libibverbs_private.hpp)
file(STRINGS abi/libibverbs_private.hpp plug_ins REGEX "verbs_register_driver_[0-9]+")
list(TRANSFORM plug_ins REPLACE ".*driver_([0-9]+).*" "libsoftib-rdmav\\1.so")
list(REMOVE_DUPLICATES plug_ins)

file(RELATIVE_PATH library ${SOFTIB_PROVIDER_DIR} ${SOFTIB_LIBRARY_DIR}/libsoftibdv.so.1)
foreach(plug_in IN LISTS plug_ins)
  file(CREATE_LINK ${library} ${CMAKE_CURRENT_BINARY_DIR}/${plug_in} SYMBOLIC)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${plug_in} DESTINATION ${SOFTIB_PROVIDER_DIR})
endforeach()

install(TARGETS softib-provider LIBRARY DESTINATION ${SOFTIB_LIBRARY_DIR})
install(FILES include/infiniband/softibdv.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/infiniband)
install(FILES man/softibdv.7 DESTINATION ${CMAKE_INSTALL_MANDIR}/man7)
install(FILES man/softibdv_query_device.3 man/softibdv_set_qp_ceiling.3 man/softibdv_wr_verify.3
  DESTINATION ${CMAKE_INSTALL_MANDIR}/man3)
install(FILES softib.driver DESTINATION ${SOFTIB_DRIVER_FILE_DIR})
