// SPDX-License-Identifier: GPL-2.0
// The requests of `rdma`, `softib` and `ip` that the stress programs make.
#pragma once

#include <rdma/softib-netlink.h>

#include "netlink.hpp"

namespace softib::stress {

// rdma

bool has_device(const std::string& name);
// A file under the device's first port in sysfs. Empty if the device is gone.
std::string port_file(const std::string& device, const std::string& file);
Message rdma_request(int command);
Message link_add(const std::string& name, const std::string& type, const std::string& netdev);
Message link_delete(const std::string& name);

// softib

class Family {
public:
    // Makes the kernel load softib if need be.
    Family();

    Message request(softib_command command) const;
    Message request(softib_command command, const std::string& node) const;
    Message node_add(softib_node_type type, const std::string& name) const;
    Message cable_add(const std::string& node, softib_medium medium) const;
    Message memory_cable_add(const std::string& node, const std::string& peer) const;
    Message pull(const std::string& node, bool pulled) const;

private:
    uint16_t id_ = 0;
};

// ip

Message link_request(uint16_t type, int index);
Message link_set_up(int index, bool up);
// Each end's index is also the last byte of its MAC address.
Message veth_add(int index, int peer_index, int peer_namespace);
// The host's part of the address is the index.
Message address_add(int index);

}  // namespace softib::stress
