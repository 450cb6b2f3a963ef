// SPDX-License-Identifier: GPL-2.0
// Helpers for every verb that has a port as its operand.
#pragma once

#include "cli/command.hpp"
#include "cli/listing.hpp"

namespace softib {

struct PortName;

// A request that names a node, or one of its ports.
Request request_for(softib_command command, const PortName& name);

// The request that adds a cable with the settings in `arguments`.
Request cable_request(const PortName& name, const Arguments& arguments);

// The operand PORT.
Operand one_port();
// Sends `request` for the port that the operand one_port() names.
void change_port(Request request, const Arguments& arguments);

// The optional operand NODE|PORT.
Operand some_ports();
// Calls `visit` for each port that the operand some_ports() selects.
void dump_ports(const Arguments& arguments, const Module::Visitor& visit);

// Starts an entry with the port's node and number.
Entry identify_port(const Reply& port);

}  // namespace softib
