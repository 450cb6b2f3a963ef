# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
include(libibverbs.cmake)

add_library(softib-provider-headers INTERFACE)
target_include_directories(softib-provider-headers INTERFACE .)
target_link_libraries(softib-provider-headers INTERFACE softib-uapi softib-ibverbs)

add_library(softib-provider MODULE
  ah.cpp
  context.cpp
  cq.cpp
  device.cpp
  driver.cpp
  mr.cpp
  pd.cpp
  port.cpp
  qp.cpp
  qp_post.cpp
  qp_state.cpp
  rings/completion_queue.cpp
  uverbs.cpp)
target_link_libraries(softib-provider PRIVATE softib-provider-headers)

# libibverbs loads every provider into every verbs program, so this one needs only libc.
target_compile_options(softib-provider PRIVATE -fno-exceptions -fno-rtti)
target_link_options(softib-provider PRIVATE -static-libgcc
  LINKER:--as-needed,--no-undefined,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(softib-provider PROPERTIES
  OUTPUT_NAME softib-rdmav34
  CXX_VISIBILITY_PRESET hidden
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

install(TARGETS softib-provider LIBRARY DESTINATION ${SOFTIB_PROVIDER_DIR})
install(FILES softib.driver DESTINATION ${SOFTIB_DRIVER_FILE_DIR})
