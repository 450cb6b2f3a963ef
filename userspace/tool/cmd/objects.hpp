// SPDX-License-Identifier: GPL-2.0
// The OBJECTs of `softib OBJECT VERB`. Each function returns the command tree of one object.
#pragma once

#include "cli/command.hpp"

namespace softib {

Command up_object();
Command down_object();
Command container_object();
Command switch_object();
Command hca_object();
Command router_object();
Command cable_object();
Command port_object();
Command qos_object();
Command route_object();
Command fabric_object();
Command node_object();
Command config_object();
Command capture_object();
Command qp_object();
Command fault_object();
Command strict_object();
Command top_object();
Command doctor_object();

}  // namespace softib
