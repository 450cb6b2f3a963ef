// SPDX-License-Identifier: GPL-2.0
#include "netlink_requests.hpp"

#include <fcntl.h>
#include <linux/genetlink.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <net/if.h>
#include <rdma/rdma_netlink.h>

#include <array>
#include <optional>

namespace softib::stress {
namespace {

std::string directory_of(const std::string& device) {
    return "/sys/class/infiniband/" + device;
}

Message generic_request(uint16_t family, uint8_t command) {
    return Message(family).with(genlmsghdr{command, SOFTIB_GENL_VERSION, 0});
}

ifinfomsg link_header(int index) {
    ifinfomsg header{};
    header.ifi_index = index;
    return header;
}

void describe_end(Message& message, int index) {
    const std::array<uint8_t, 6> address{2, 0, 0, 0, 0, static_cast<uint8_t>(index)};
    message.with(link_header(index)).bytes(IFLA_ADDRESS, address.data(), address.size());
}

}  // namespace

bool has_device(const std::string& name) {
    return access(directory_of(name).c_str(), F_OK) == 0;
}

std::string port_file(const std::string& device, const std::string& file) {
    const int number = open((directory_of(device) + "/ports/1/" + file).c_str(), O_CLOEXEC);
    if (number < 0) {
        return "";
    }
    const Descriptor descriptor(number, "open");
    std::array<char, 128> text{};
    return read(number, text.data(), text.size() - 1) > 0 ? text.data() : "";
}

Message rdma_request(int command) {
    return Message(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command));
}

Message link_add(const std::string& name, const std::string& type, const std::string& netdev) {
    return rdma_request(RDMA_NLDEV_CMD_NEWLINK)
        .text(RDMA_NLDEV_ATTR_DEV_NAME, name)
        .text(RDMA_NLDEV_ATTR_LINK_TYPE, type)
        .text(RDMA_NLDEV_ATTR_NDEV_NAME, netdev);
}

Message link_delete(const std::string& name) {
    std::optional<Message> request;
    const auto visit = [&](const Attributes& device) {
        if (name == value_of(device, RDMA_NLDEV_ATTR_DEV_NAME).data()) {
            request = rdma_request(RDMA_NLDEV_CMD_DELLINK)
                          .number<uint32_t>(RDMA_NLDEV_ATTR_DEV_INDEX,
                                            number_of(device, RDMA_NLDEV_ATTR_DEV_INDEX));
        }
    };
    check(Socket(NETLINK_RDMA).dump(rdma_request(RDMA_NLDEV_CMD_GET), visit), "rdma dev");
    if (!request) {
        throw TestFailure("no device is named " + name);
    }
    return *request;
}

Family::Family() {
    const auto visit = [&](const Attributes& family) {
        id_ = number_of(family, CTRL_ATTR_FAMILY_ID);
    };
    check(Socket(NETLINK_GENERIC)
              .ask(generic_request(GENL_ID_CTRL, CTRL_CMD_GETFAMILY)
                       .text(CTRL_ATTR_FAMILY_NAME, SOFTIB_GENL_NAME),
                   0, visit),
          "finding softib");
}

Message Family::request(softib_command command) const {
    return generic_request(id_, command);
}

Message Family::request(softib_command command, const std::string& node) const {
    return request(command).text(SOFTIB_A_NODE, node);
}

Message Family::node_add(softib_node_type type, const std::string& name) const {
    return request(SOFTIB_CMD_NODE_NEW, name).number<uint8_t>(SOFTIB_A_TYPE, type);
}

Message Family::cable_add(const std::string& node, softib_medium medium) const {
    return request(SOFTIB_CMD_CABLE_NEW, node).number<uint8_t>(SOFTIB_A_MEDIUM, medium);
}

Message Family::memory_cable_add(const std::string& node, const std::string& peer) const {
    return cable_add(node, SOFTIB_MEDIUM_MEMORY).text(SOFTIB_A_PEER_NODE, peer);
}

Message Family::pull(const std::string& node, bool pulled) const {
    return request(SOFTIB_CMD_PORT_SET, node)
        .number<uint8_t>(SOFTIB_A_PORT, 1)
        .number<uint8_t>(SOFTIB_A_PULLED, pulled);
}

Message link_request(uint16_t type, int index) {
    return Message(type).with(link_header(index));
}

Message link_set_up(int index, bool up) {
    ifinfomsg header = link_header(index);
    header.ifi_change = IFF_UP;
    header.ifi_flags = up ? IFF_UP : 0;
    return Message(RTM_SETLINK).with(header);
}

Message veth_add(int index, int peer_index, int peer_namespace) {
    const auto put_peer = [&](Message& peer) {
        describe_end(peer, peer_index);
        peer.number<uint32_t>(IFLA_NET_NS_FD, peer_namespace);
    };
    Message message(RTM_NEWLINK);
    describe_end(message, index);
    return message.nest(IFLA_LINKINFO, [&](Message& info) {
        info.text(IFLA_INFO_KIND, "veth").nest(IFLA_INFO_DATA, [&](Message& data) {
            data.nest(VETH_INFO_PEER, put_peer);
        });
    });
}

Message address_add(int index) {
    const std::array<uint8_t, 4> address{10, 78, 0, static_cast<uint8_t>(index)};
    return Message(RTM_NEWADDR)
        .with(ifaddrmsg{AF_INET, 24, 0, 0, static_cast<uint32_t>(index)})
        .bytes(IFA_LOCAL, address.data(), address.size());
}

}  // namespace softib::stress
