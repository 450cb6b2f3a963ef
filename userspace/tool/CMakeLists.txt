# SPDX-License-Identifier: GPL-2.0
include(GNUInstallDirs)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

add_subdirectory(netlink)

add_library(softib-tool-core STATIC
  capture/capture_file.cpp
  capture/pcap.cpp
  cli/aliases.cpp
  cli/command.cpp
  cli/completion.cpp
  cli/fault_spec.cpp
  cli/json.cpp
  cli/json_writer.cpp
  cli/key.cpp
  cli/listing.cpp
  cli/settings.cpp
  cli/values.cpp
  cluster/cluster.cpp
  cluster/enter.cpp
  cluster/nodes.cpp
  cluster/opensm.cpp
  cluster/state.cpp
  cluster/system.cpp
  cmd/capture.cpp
  cmd/compute_node.cpp
  cmd/config.cpp
  cmd/container.cpp
  cmd/doctor.cpp
  cmd/fabric.cpp
  cmd/fault.cpp
  cmd/node.cpp
  cmd/port.cpp
  cmd/qos.cpp
  cmd/qp.cpp
  cmd/route.cpp
  cmd/strict.cpp
  cmd/top.cpp
  cmd/up.cpp
  config/apply.cpp
  config/names.cpp
  config/parse.cpp
  config/rdma_link.cpp
  config/tokenize.cpp
  container/cdi.cpp
  container/needs.cpp
  doctor/checks.cpp
  doctor/credit_loop.cpp
  doctor/findings.cpp
  doctor/hints.cpp
  doctor/host.cpp
  doctor/installation.cpp
  doctor/lanes.cpp
  doctor/links.cpp
  doctor/partitions.cpp
  doctor/provider.cpp
  doctor/subnet.cpp
  doctor/traffic.cpp
  draw/dot.cpp
  draw/drawing.cpp
  draw/layout.cpp
  module/faults.cpp
  module/module.cpp
  module/nodes.cpp
  module/qp_status.cpp
  topology/create.cpp
  topology/directives.cpp
  topology/generate.cpp
  topology/iblinkinfo.cpp
  topology/lids.cpp
  topology/line_parser.cpp
  topology/parse.cpp
  topology/plan.cpp
  topology/port_rows.cpp
  topology/ports_report.cpp
  topology/read.cpp
  topology/resolve.cpp
  topology/save.cpp
  topology/topology.cpp
  topology/umad_limits.cpp
  topology/write.cpp
  up/infiniband.cpp
  up/modules.cpp
  up/netdev.cpp
  up/record.cpp
  up/roce.cpp
  up/subnet.cpp
  up/up.cpp
  util/device_files.cpp
  util/files.cpp
  util/heap.cpp
  util/out_of_memory.cpp
  util/subprocess.cpp
  util/text.cpp
  util/text_file.cpp
  watch/activity.cpp
  watch/counters.cpp
  watch/interval.cpp
  watch/snapshot.cpp
  watch/table.cpp
  watch/terminal.cpp)
target_include_directories(softib-tool-core PUBLIC .)
target_link_libraries(softib-tool-core
  PUBLIC softib-netlink nlohmann_json::nlohmann_json
  PRIVATE CLI11::CLI11 ${CMAKE_DL_LIBS})

# Optimising CLI11 takes longer than building the rest, and it runs once.
set_source_files_properties(cli/command.cpp PROPERTIES COMPILE_OPTIONS "-O0;-g1")
set_source_files_properties(cmd/container.cpp PROPERTIES
  COMPILE_DEFINITIONS SOFTIB_PROVIDER_DIR="${SOFTIB_PROVIDER_DIR}")

add_executable(softib-tool main.cpp)
target_link_libraries(softib-tool PRIVATE softib-tool-core)
set_target_properties(softib-tool PROPERTIES OUTPUT_NAME softib)

install(TARGETS softib-tool RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
install(FILES softib.8 DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
install(FILES cli/completion.bash RENAME softib
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
configure_file(softib.service.in softib.service @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/softib.service DESTINATION lib/systemd/system)
