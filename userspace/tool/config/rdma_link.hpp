// SPDX-License-Identifier: GPL-2.0
// `rdma link add` and `rdma link delete` for configuration files, without running rdma(8).
#pragma once

#include "cli/command.hpp"

namespace softib {

constexpr std::string_view roce_link_type = "softib_roce";

// The command tree for the part of rdma(8) that a configuration file may use.
Command rdma_program();

// The module must be loaded. Throws KernelError.
void add_rdma_link(std::string_view name, std::string_view type, std::string_view netdev);

// Does nothing if no device has this name, or if the device belongs to another driver.
void delete_rdma_link(const std::string& name);

}  // namespace softib
