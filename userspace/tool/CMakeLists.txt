# SPDX-License-Identifier: GPL-2.0
include(GNUInstallDirs)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_library(MNL_LIBRARY mnl REQUIRED)

add_library(softib-tool-core STATIC
  command.cpp
  fabric.cpp
  install.cpp
  json.cpp
  listing.cpp
  netlink.cpp
  node.cpp
  plan.cpp
  port.cpp
  settings.cpp
  text.cpp
  topology/generate.cpp
  topology/parse.cpp
  topology/read.cpp
  topology/resolve.cpp
  topology/topology.cpp
  topology/write.cpp
  values.cpp)
target_include_directories(softib-tool-core PUBLIC .)
target_link_libraries(softib-tool-core
  PUBLIC softib-uapi fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE CLI11::CLI11 ${MNL_LIBRARY})

# Optimising CLI11 takes longer than building the rest, and it runs once.
set_source_files_properties(command.cpp PROPERTIES COMPILE_OPTIONS "-O0;-g1")

add_executable(softib-tool main.cpp)
target_link_libraries(softib-tool PRIVATE softib-tool-core)
set_target_properties(softib-tool PROPERTIES OUTPUT_NAME softib)

install(TARGETS softib-tool RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
install(FILES softib.8 DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
