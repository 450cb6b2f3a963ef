# SPDX-License-Identifier: GPL-2.0
# The module's protocol, unchanged, as a library for user space.
find_package(ZLIB REQUIRED)

set(driver ${PROJECT_SOURCE_DIR}/drivers/softib)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS
  ${driver}/wire/*.c ${driver}/link/*.c ${driver}/mgmt/*.c ${driver}/switch/*.c
  ${driver}/router/*.c ${driver}/transport/*.c ${driver}/engine/*.c)
list(REMOVE_ITEM sources ${driver}/engine/runner.c)

# The dialect and the warnings of Kbuild.
set(kernel_dialect -std=gnu11 -fno-strict-aliasing -Wno-unused-parameter -Wno-sign-compare
  -Wno-missing-field-initializers)

foreach(library softib-protocol softib-protocol-fast)
  add_library(${library} STATIC EXCLUDE_FROM_ALL ${sources} shim.cpp)
  target_include_directories(${library} PUBLIC . ${driver})
  target_link_libraries(${library} PUBLIC softib-uapi PRIVATE ZLIB::ZLIB)
  target_compile_options(${library} PRIVATE "$<$<COMPILE_LANGUAGE:C>:${kernel_dialect}>")
endforeach()
target_link_libraries(softib-protocol PUBLIC softib-sanitizers)
target_compile_options(softib-protocol PRIVATE -O1)
if(SOFTIB_INSTRUMENT STREQUAL coverage)
  target_compile_options(softib-protocol PRIVATE -O0 --coverage)
  target_link_options(softib-protocol INTERFACE --coverage)
endif()
