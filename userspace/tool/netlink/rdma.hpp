// SPDX-License-Identifier: GPL-2.0
// Requests to the RDMA core over NETLINK_RDMA, as rdma(8) sends them.
#pragma once

#include <rdma/rdma_netlink.h>

#include "netlink/socket.hpp"

namespace softib::netlink {

// A request with no attributes yet.
Request rdma_request(rdma_nldev_command command);

// The request of `rdma link add NAME type TYPE netdev NETDEV`.
Request rdma_link_add(std::string_view name, std::string_view type, std::string_view netdev);

// The request of `rdma link delete`, for the device with that index.
Request rdma_link_delete(uint32_t index);

// Sets `index` to that of the RDMA device with this name, or resets it if there is none.
Status find_rdma_device(Socket& socket, std::string_view name, std::optional<uint32_t>& index);

}  // namespace softib::netlink
