// SPDX-License-Identifier: GPL-2.0
// For the verbs that name ports.
#pragma once

#include "cli/command.hpp"
#include "cli/listing.hpp"

namespace softib {

struct PortName;

// For a node, or for one of its ports.
Request request_for(softib_command command, const PortName& name);

Operand one_port();
// Sends `request` for the port that this operand names.
void change_port(Request request, const Arguments& arguments);

Operand some_ports();
// Visits the ports that this operand names.
void dump_ports(const Arguments& arguments, const Module::Visitor& visit);

Entry identify_port(const Reply& port);

}  // namespace softib
