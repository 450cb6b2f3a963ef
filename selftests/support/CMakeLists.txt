# SPDX-License-Identifier: GPL-2.0
# The library that the test programs in guests share. They include its headers as "support/...".
find_package(fmt REQUIRED)
find_package(ZLIB REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
add_library(softib-test-support STATIC ${sources})
target_include_directories(softib-test-support PUBLIC ..)
target_link_libraries(softib-test-support PUBLIC ibverbs fmt::fmt GTest::gtest ZLIB::ZLIB)
# Only the code that makes and compares bytes is worth the optimiser's time.
target_compile_options(softib-test-support PRIVATE -O0 -g1)
set_source_files_properties(verbs/memory.cpp PROPERTIES COMPILE_OPTIONS -O2)
