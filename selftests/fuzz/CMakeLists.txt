# SPDX-License-Identifier: GPL-2.0
# The fuzzers: one source file each here, and their shared code in harness/.
add_library(softib-fuzz-harness STATIC
  harness/link_peer.cpp
  harness/memory_regions.cpp
  harness/packet_generator.cpp
  harness/verbs_user.cpp)
target_link_libraries(softib-fuzz-harness PUBLIC softib-simulator)
target_compile_options(softib-fuzz-harness PUBLIC -O1 -g1)

add_library(softib-fuzz-replay OBJECT harness/replay.cpp)
target_link_libraries(softib-fuzz-replay PUBLIC softib-simulator)
target_compile_options(softib-fuzz-replay PRIVATE -O0 -g1)

# Only the product's own branches guide a fuzzer.
if(SOFTIB_INSTRUMENT STREQUAL libfuzzer)
  target_compile_options(softib-protocol PRIVATE -fsanitize=fuzzer-no-link)
  target_compile_options(softib-tool-core PRIVATE -fsanitize=fuzzer-no-link)
endif()

# Without libFuzzer, a fuzzer is a test that runs the files in inputs/NAME and SEEDS seeded inputs.
function(softib_add_fuzzer name seeds library)
  add_executable(softib-fuzz-${name} ${name}.cpp)
  target_link_libraries(softib-fuzz-${name} PRIVATE ${library})
  if(SOFTIB_INSTRUMENT STREQUAL libfuzzer)
    target_link_options(softib-fuzz-${name} PRIVATE -fsanitize=fuzzer)
    return()
  endif()
  target_link_libraries(softib-fuzz-${name} PRIVATE softib-fuzz-replay)
  file(GLOB kept CONFIGURE_DEPENDS inputs/${name})
  add_test(NAME fuzz.${name} COMMAND softib-fuzz-${name} ${seeds} ${kept})
endfunction()

foreach(name frames management packets rings roce)
  softib_add_fuzzer(${name} 1500 softib-fuzz-harness)
endforeach()
softib_add_fuzzer(config 1000 softib-tool-core)
softib_add_fuzzer(topology 1000 softib-tool-core)
