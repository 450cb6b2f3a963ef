# SPDX-License-Identifier: GPL-2.0
find_package(fmt REQUIRED)
find_package(ZLIB REQUIRED)

set(tests error_test.cpp frames_test.cpp limits_test.cpp state_test.cpp transfer_test.cpp)
file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_executable(softib-verbs main.cpp traffic.cpp ${tests} ${support})
# Only the code that makes and compares bytes is worth the optimiser's time.
target_compile_options(softib-verbs PRIVATE -O0 -g1)
set_source_files_properties(support/memory.cpp PROPERTIES COMPILE_OPTIONS -O2)
target_include_directories(softib-verbs PRIVATE .)
target_link_libraries(softib-verbs PRIVATE ibverbs fmt::fmt GTest::gtest ZLIB::ZLIB)
softib_install_guest_test(softib-verbs)
