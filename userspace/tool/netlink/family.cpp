// SPDX-License-Identifier: GPL-2.0
// Finds softib's generic netlink family, starts requests for it, and reads its counters.
#include "netlink/family.hpp"

#include <linux/genetlink.h>

namespace softib::netlink {

Status find_family(Socket& socket, uint16_t& id) {
    return socket.request(generic_request(GENL_ID_CTRL, CTRL_CMD_GETFAMILY)
                              .put_string(CTRL_ATTR_FAMILY_NAME, SOFTIB_GENL_NAME),
                          [&](const Reply& family) { id = family.number(CTRL_ATTR_FAMILY_ID); });
}

Request generic_request(uint16_t family_id, uint8_t command) {
    return Request(family_id).put_header(
        genlmsghdr{.cmd = command, .version = SOFTIB_GENL_VERSION, .reserved = 0});
}

uint8_t command_of(const Request& request) {
    return static_cast<const genlmsghdr*>(request.fixed_header())->cmd;
}

std::vector<std::pair<std::string_view, uint64_t>> counters_of(const Reply& reply) {
    std::vector<std::pair<std::string_view, uint64_t>> counters;
    counters.reserve(16);  // more than most ports have that are not zero
    std::string_view name;
    reply.nested(SOFTIB_A_COUNTERS).for_each([&](uint16_t type, std::string_view payload) {
        if (type == SOFTIB_A_COUNTER_NAME) {
            name = text_of(payload);
        } else if (type == SOFTIB_A_COUNTER_VALUE) {
            counters.emplace_back(name, number_of(type, payload));
        }
    });
    return counters;
}

}  // namespace softib::netlink
