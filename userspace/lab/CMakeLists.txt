# SPDX-License-Identifier: GPL-2.0
# softib-lab is installed only on `cmake --install DIR --component lab`. It also needs the
# directory that `selftests/lab/lab export-kernel` writes, as lib/softib-lab/kernel.
include(GNUInstallDirs)

add_executable(softib-lab-ethernet ethernet.cpp)
set_target_properties(softib-lab-ethernet PROPERTIES OUTPUT_NAME ethernet)

function(install_in_lab)
  install(${ARGV} COMPONENT lab EXCLUDE_FROM_ALL)
endfunction()

function(install_link target directory name)
  file(CREATE_LINK ${target} ${CMAKE_CURRENT_BINARY_DIR}/${name} SYMBOLIC)
  install_in_lab(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION ${directory})
endfunction()

set(home lib/softib-lab)
install_in_lab(PROGRAMS softib-lab DESTINATION ${home})
install_in_lab(TARGETS softib-lab-ethernet RUNTIME DESTINATION ${home})
install_in_lab(DIRECTORY guest lib DESTINATION ${home} USE_SOURCE_PERMISSIONS)
install_in_lab(FILES softib-lab.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install_link(../${home}/softib-lab bin softib-lab)

# What guests see on top of their root. The tool runs with the host's libraries.
set(layer ${home}/layer)
set(libraries ${layer}/usr/lib/x86_64-linux-gnu)
get_directory_property(plug_ins DIRECTORY ../provider DEFINITION plug_ins)
install_in_lab(PROGRAMS $<TARGET_FILE:softib-provider> DESTINATION ${libraries})
foreach(plug_in IN LISTS plug_ins)
  install_link(../libsoftibdv.so.1 ${libraries}/libibverbs ${plug_in})
endforeach()
install_in_lab(FILES ../provider/softib.driver DESTINATION ${layer}/etc/libibverbs.d)
install_in_lab(PROGRAMS $<TARGET_FILE:softib-tool> DESTINATION ${layer}/.lab/own)
install_link(/.lab/scripts/host-program ${layer}/usr/local/bin softib)
