# SPDX-License-Identifier: GPL-2.0
# softib-verbs, which checks the behaviour of each verb, and two smaller programs for the scripts.
file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
add_executable(softib-verbs main.cpp traffic.cpp ${tests})
target_link_libraries(softib-verbs PRIVATE softib-test-support softib-provider)
target_compile_options(softib-verbs PRIVATE -O0 -g1)
softib_install_guest_test(softib-verbs)

add_executable(softib-transcript transcript.cpp)
target_link_libraries(softib-transcript PRIVATE softib-test-support)
target_compile_options(softib-transcript PRIVATE -O0 -g1)
softib_install_guest_test(softib-transcript)

add_executable(softib-post post.cpp)
target_link_libraries(softib-post PRIVATE softib-test-support)
target_compile_options(softib-post PRIVATE -O0 -g1)
softib_install_guest_test(softib-post)
