# SPDX-License-Identifier: GPL-2.0
# User space: the provider, the tool and the tests. Kbuild builds the module.
cmake_minimum_required(VERSION 3.20)
project(softib LANGUAGES CXX)

option(SOFTIB_GUEST_TESTS "Build the tests that need a softib device" OFF)
option(SOFTIB_HOST_TESTS "Build the tests that need no device, for ctest" OFF)
option(SOFTIB_WERROR "Make warnings errors, as they are whenever tests are built" OFF)
set(SOFTIB_INSTRUMENT sanitizers CACHE STRING
  "For the host's tests: sanitizers, libfuzzer (those too; needs clang), coverage or none")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_options(-Wall -Wextra)
if(CMAKE_SIZEOF_VOID_P EQUAL 4)
  add_compile_definitions(_FILE_OFFSET_BITS=64)
endif()
if(SOFTIB_WERROR OR SOFTIB_GUEST_TESTS OR SOFTIB_HOST_TESTS)
  add_compile_options(-Werror)
endif()

add_library(softib-uapi INTERFACE)
target_include_directories(softib-uapi INTERFACE uapi)

# Linking this builds a target as SOFTIB_INSTRUMENT says. Every finding of a sanitizer is fatal.
add_library(softib-sanitizers INTERFACE)
if(SOFTIB_INSTRUMENT MATCHES "^(sanitizers|libfuzzer)$")
  target_compile_options(softib-sanitizers INTERFACE
    -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_link_options(softib-sanitizers INTERFACE -fsanitize=address,undefined)
elseif(NOT SOFTIB_INSTRUMENT MATCHES "^(none|coverage)$")
  message(FATAL_ERROR "SOFTIB_INSTRUMENT cannot be '${SOFTIB_INSTRUMENT}'")
endif()

# Installs a program for the guests, only on `cmake --install DIR --component tests`.
function(softib_install_guest_test target)
  install(TARGETS ${target} RUNTIME DESTINATION bin COMPONENT tests EXCLUDE_FROM_ALL)
endfunction()

function(softib_add_directories)
  list(TRANSFORM ARGN APPEND /CMakeLists.txt OUTPUT_VARIABLE patterns)
  foreach(pattern IN LISTS patterns)
    file(GLOB found CONFIGURE_DEPENDS ${pattern})
    foreach(file IN LISTS found)
      cmake_path(GET file PARENT_PATH directory)
      add_subdirectory(${directory})
    endforeach()
  endforeach()
endfunction()

softib_add_directories(userspace/provider userspace/tool userspace/examples userspace/lab)

if(SOFTIB_GUEST_TESTS OR SOFTIB_HOST_TESTS)
  find_package(GTest REQUIRED)
endif()

if(SOFTIB_GUEST_TESTS)
  softib_add_directories(selftests/support selftests/verbs selftests/provider selftests/isolation
    selftests/stress selftests/fault-injection selftests/mpi selftests/storage
    selftests/bench/probe)
endif()

if(SOFTIB_HOST_TESTS)
  enable_language(C)
  enable_testing()
  include(GoogleTest)
  softib_add_directories(selftests/unit selftests/sim selftests/provider/rings selftests/tool
    selftests/fuzz selftests/bench/native)
endif()
