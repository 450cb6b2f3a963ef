// SPDX-License-Identifier: GPL-2.0
// Adds, deletes and finds RDMA devices over NETLINK_RDMA.
#include "netlink/rdma.hpp"

namespace softib::netlink {

Request rdma_request(rdma_nldev_command command) {
    return Request(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command));
}

Request rdma_link_add(std::string_view name, std::string_view type, std::string_view netdev) {
    return rdma_request(RDMA_NLDEV_CMD_NEWLINK)
        .put_string(RDMA_NLDEV_ATTR_DEV_NAME, name)
        .put_string(RDMA_NLDEV_ATTR_LINK_TYPE, type)
        .put_string(RDMA_NLDEV_ATTR_NDEV_NAME, netdev);
}

Request rdma_link_delete(uint32_t index) {
    return rdma_request(RDMA_NLDEV_CMD_DELLINK)
        .put_number<uint32_t>(RDMA_NLDEV_ATTR_DEV_INDEX, index);
}

Status find_rdma_device(Socket& socket, std::string_view name, std::optional<uint32_t>& index) {
    index.reset();
    return socket.dump(rdma_request(RDMA_NLDEV_CMD_GET), [&](const Reply& device) {
        if (device.text(RDMA_NLDEV_ATTR_DEV_NAME) == name) {
            index = device.number(RDMA_NLDEV_ATTR_DEV_INDEX);
        }
    });
}

}  // namespace softib::netlink
