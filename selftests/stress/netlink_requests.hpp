// SPDX-License-Identifier: GPL-2.0
// The netlink requests that `rdma`, `softib` and `ip` would send. Starting those programs costs
// more than most requests, and would add thousands of allocations to those of the request.
#pragma once

#include "common.hpp"
#include "netlink/family.hpp"
#include "netlink/rdma.hpp"

namespace softib::stress {

using netlink::rdma_link_add;
using netlink::Reply;
using netlink::Request;
using netlink::Socket;

// Throws unless the request succeeded, or failed with the errno @allowed.
inline void check(const netlink::Status& status, const std::string& what, int allowed = 0) {
    check(status.error == allowed ? 0 : status.error, what);
}

// Requests of `rdma`

bool has_device(const std::string& name);
// A file under the device's first port in sysfs. Empty if the device is gone.
std::string port_file(const std::string& device, const std::string& file);
Request link_delete(const std::string& name);

// Requests of `softib`

class Family {
public:
    // Looks up softib's generic netlink family, which makes the kernel load the module if
    // necessary.
    Family();

    Request request(softib_command command) const;
    Request request(softib_command command, const std::string& node) const;
    Request node_add(softib_node_type type, const std::string& name) const;
    Request cable_add(const std::string& node, softib_medium medium) const;
    Request memory_cable_add(const std::string& node, const std::string& peer) const;
    Request pull(const std::string& node, bool pulled) const;

private:
    uint16_t id_ = 0;
};

// Requests of `ip`

Request link_request(uint16_t type, int index);
Request link_set_up(int index, bool up);
// Each end's index is also the last byte of its MAC address.
Request veth_add(int index, int peer_index, int peer_namespace);
// Adds the address 10.78.0.INDEX/24 to the netdev with that index.
Request address_add(int index);

}  // namespace softib::stress
