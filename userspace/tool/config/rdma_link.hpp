// SPDX-License-Identifier: GPL-2.0
// `rdma link add` and `rdma link delete`, spoken to the RDMA core as iproute2 would.
#pragma once

#include "cli/command.hpp"

namespace softib {

constexpr std::string_view roce_link_type = "softib_roce";

// The part of rdma(8) that a configuration file may use.
Command rdma_program();

// Leaves alone another driver's device, and a name that nothing has.
void delete_rdma_link(const std::string& name);

}  // namespace softib
