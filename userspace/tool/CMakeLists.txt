# SPDX-License-Identifier: GPL-2.0
include(GNUInstallDirs)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_library(MNL_LIBRARY mnl REQUIRED)

add_library(softib-tool-core STATIC
  capture.cpp
  capture_file.cpp
  child.cpp
  command.cpp
  completion.cpp
  config.cpp
  config/apply.cpp
  config/names.cpp
  config/parse.cpp
  config/rdma_link.cpp
  config/words.cpp
  doctor.cpp
  doctor/checks.cpp
  doctor/credit_loop.cpp
  doctor/findings.cpp
  doctor/host.cpp
  doctor/installation.cpp
  doctor/lanes.cpp
  doctor/links.cpp
  doctor/partitions.cpp
  doctor/provider.cpp
  doctor/subnet.cpp
  doctor/traffic.cpp
  fabric.cpp
  fabric_generate.cpp
  fault.cpp
  fault_words.cpp
  files.cpp
  install.cpp
  json.cpp
  listing.cpp
  netlink.cpp
  node.cpp
  out_of_memory.cpp
  pcap.cpp
  plan.cpp
  port.cpp
  qos.cpp
  qp.cpp
  qp_status.cpp
  route.cpp
  settings.cpp
  strict.cpp
  text.cpp
  text_file.cpp
  top.cpp
  topology/generate.cpp
  topology/parse.cpp
  topology/read.cpp
  topology/resolve.cpp
  topology/topology.cpp
  topology/write.cpp
  values.cpp
  watch/activity.cpp
  watch/dot.cpp
  watch/drawing.cpp
  watch/gather.cpp
  watch/interval.cpp
  watch/layout.cpp
  watch/snapshot.cpp
  watch/table.cpp
  watch/terminal.cpp)
target_include_directories(softib-tool-core PUBLIC .)
target_link_libraries(softib-tool-core
  PUBLIC softib-uapi fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE CLI11::CLI11 ${MNL_LIBRARY} ${CMAKE_DL_LIBS})

# Optimising CLI11 takes longer than building the rest, and it runs once.
set_source_files_properties(command.cpp PROPERTIES COMPILE_OPTIONS "-O0;-g1")

add_executable(softib-tool main.cpp)
target_link_libraries(softib-tool PRIVATE softib-tool-core)
set_target_properties(softib-tool PROPERTIES OUTPUT_NAME softib)

install(TARGETS softib-tool RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
install(FILES softib.8 DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
install(FILES completion.bash RENAME softib
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
configure_file(softib.service.in softib.service @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/softib.service DESTINATION lib/systemd/system)
