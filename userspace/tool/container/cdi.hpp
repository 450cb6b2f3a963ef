// SPDX-License-Identifier: GPL-2.0
// Describes a container's needs in the Container Device Interface (CDI).
#pragma once

#include "cli/json.hpp"
#include "container/needs.hpp"

namespace softib {

// The name by which a container asks for every device of the specification.
constexpr const char* cdi_all_devices = "softib.local/rdma=all";

// It also has a CDI device for each RDMA device, and warns of those whose name CDI does not allow.
Json cdi_specification(const ContainerNeeds& needs);

}  // namespace softib
