# SPDX-License-Identifier: GPL-2.0
# A program and a peer that misbehave, and must not harm other users. isolation/rogues.sh in
# selftests/kselftest runs them.
foreach(kind program peer)
  file(GLOB sources CONFIGURE_DEPENDS ${kind}/*.cpp)
  add_executable(softib-misbehaving-${kind} ${sources})
  target_link_libraries(softib-misbehaving-${kind} PRIVATE softib-test-support softib-provider-headers)
  target_compile_options(softib-misbehaving-${kind} PRIVATE -O0 -g1)
  softib_install_guest_test(softib-misbehaving-${kind})
endforeach()
set_source_files_properties(program/randomness.cpp PROPERTIES COMPILE_OPTIONS -O2)
