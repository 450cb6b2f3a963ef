// SPDX-License-Identifier: GPL-2.0
// softib's generic netlink family. softib-netlink.h describes its commands and attributes.
#pragma once

#include <utility>

#include <rdma/softib-netlink.h>

#include "netlink/socket.hpp"

namespace softib::netlink {

// Looks up the family's ID over a NETLINK_GENERIC socket, which makes the kernel load the module if
// it can. The error is ENOENT if the module is not loaded after that.
Status find_family(Socket& socket, uint16_t& id);

// A request with no attributes yet, for the family with that ID.
Request generic_request(uint16_t family_id, uint8_t command);

// The command of a request that generic_request() has begun.
uint8_t command_of(const Request& request);

// The names and values in the reply's SOFTIB_A_COUNTERS.
std::vector<std::pair<std::string_view, uint64_t>> counters_of(const Reply& reply);

}  // namespace softib::netlink
