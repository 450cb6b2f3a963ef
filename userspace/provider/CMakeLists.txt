# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
include(GNUInstallDirs)
include(libibverbs.cmake)

add_library(softib-provider-headers INTERFACE)
target_include_directories(softib-provider-headers INTERFACE .)
target_link_libraries(softib-provider-headers INTERFACE softib-uapi softib-ibverbs)

# One library is both the provider and libsoftibdv, so the two always agree.
add_library(softib-provider SHARED
  abi/libibverbs_release.cpp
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

# libibverbs loads every provider into every verbs program, so this one needs only libc.
target_compile_options(softib-provider PRIVATE -fno-exceptions -fno-rtti)
target_link_options(softib-provider PRIVATE -static-libgcc
  LINKER:--as-needed,--no-undefined,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(softib-provider PROPERTIES
  OUTPUT_NAME softibdv
  SOVERSION 1
  CXX_VISIBILITY_PRESET hidden
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

file(RELATIVE_PATH library ${SOFTIB_PROVIDER_DIR} ${SOFTIB_LIBRARY_DIR}/libsoftibdv.so.1)
set(plug_in ${CMAKE_CURRENT_BINARY_DIR}/libsoftib-rdmav${ibverbs_abi}.so)
file(CREATE_LINK ${library} ${plug_in} SYMBOLIC)

install(TARGETS softib-provider LIBRARY DESTINATION ${SOFTIB_LIBRARY_DIR})
install(FILES ${plug_in} DESTINATION ${SOFTIB_PROVIDER_DIR})
install(FILES include/infiniband/softibdv.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/infiniband)
install(FILES man/softibdv.7 DESTINATION ${CMAKE_INSTALL_MANDIR}/man7)
install(FILES man/softibdv_query_device.3 man/softibdv_set_qp_ceiling.3 man/softibdv_wr_verify.3
  DESTINATION ${CMAKE_INSTALL_MANDIR}/man3)
install(FILES softib.driver DESTINATION ${SOFTIB_DRIVER_FILE_DIR})
