# SPDX-License-Identifier: GPL-2.0
# softib-mpi, which kselftest/applications/mpi.sh runs.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI COMPONENTS CXX)
if(MPI_FOUND)
  add_executable(softib-mpi main.cpp)
  target_link_libraries(softib-mpi PRIVATE MPI::MPI_CXX)
  softib_install_guest_test(softib-mpi)
endif()
