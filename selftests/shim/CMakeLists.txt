# SPDX-License-Identifier: GPL-2.0
# The module's protocol, unchanged, as a library for user space.
find_package(ZLIB REQUIRED)

set(driver ${PROJECT_SOURCE_DIR}/drivers/softib)
file(GLOB sources CONFIGURE_DEPENDS
  ${driver}/wire/*.c ${driver}/link/*.c ${driver}/mgmt/*.c ${driver}/switch/*.c
  ${driver}/transport/*.c)
list(REMOVE_ITEM sources ${driver}/wire/crc32.c)

add_library(softib-protocol STATIC ${sources} ${driver}/engine/engine.c shim.cpp)
target_include_directories(softib-protocol PUBLIC . ${driver})
target_link_libraries(softib-protocol PUBLIC softib-uapi softib-sanitizers PRIVATE ZLIB::ZLIB)
# The dialect and the warnings of Kbuild.
set(kernel_dialect -std=gnu11 -fno-strict-aliasing -Wno-unused-parameter -Wno-sign-compare
  -Wno-missing-field-initializers)
target_compile_options(softib-protocol PRIVATE -O1 "$<$<COMPILE_LANGUAGE:C>:${kernel_dialect}>")
