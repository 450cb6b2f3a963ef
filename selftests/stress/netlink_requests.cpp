// SPDX-License-Identifier: GPL-2.0
// Builds the netlink requests of the stress programs, and reads port attributes from sysfs.
#include "netlink_requests.hpp"

#include <fcntl.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <net/if.h>

#include <array>
#include <optional>

namespace softib::stress {
namespace {

std::string directory_of(const std::string& device) {
    return "/sys/class/infiniband/" + device;
}

ifinfomsg link_header(int index) {
    ifinfomsg header{};
    header.ifi_index = index;
    return header;
}

void describe_end(Request& message, int index) {
    const std::array<uint8_t, 6> address{2, 0, 0, 0, 0, static_cast<uint8_t>(index)};
    message.put_header(link_header(index)).put_bytes(IFLA_ADDRESS, address.data(), address.size());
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

Request link_delete(const std::string& name) {
    Socket socket(NETLINK_RDMA);
    std::optional<uint32_t> index;
    check(netlink::find_rdma_device(socket, name, index), "rdma dev");
    if (!index) {
        throw TestFailure("no device is named " + name);
    }
    return netlink::rdma_link_delete(*index);
}

Family::Family() {
    Socket socket(NETLINK_GENERIC);
    check(netlink::find_family(socket, id_), "finding softib");
}

Request Family::request(softib_command command) const {
    return netlink::generic_request(id_, command);
}

Request Family::request(softib_command command, const std::string& node) const {
    return request(command).put_string(SOFTIB_A_NODE, node);
}

Request Family::node_add(softib_node_type type, const std::string& name) const {
    return request(SOFTIB_CMD_NODE_NEW, name).put_number<uint8_t>(SOFTIB_A_TYPE, type);
}

Request Family::cable_add(const std::string& node, softib_medium medium) const {
    return request(SOFTIB_CMD_CABLE_NEW, node).put_number<uint8_t>(SOFTIB_A_MEDIUM, medium);
}

Request Family::memory_cable_add(const std::string& node, const std::string& peer) const {
    return cable_add(node, SOFTIB_MEDIUM_MEMORY).put_string(SOFTIB_A_PEER_NODE, peer);
}

Request Family::pull(const std::string& node, bool pulled) const {
    return request(SOFTIB_CMD_PORT_SET, node)
        .put_number<uint8_t>(SOFTIB_A_PORT, 1)
        .put_number<uint8_t>(SOFTIB_A_PULLED, pulled);
}

Request link_request(uint16_t type, int index) {
    return Request(type).put_header(link_header(index));
}

Request link_set_up(int index, bool up) {
    ifinfomsg header = link_header(index);
    header.ifi_change = IFF_UP;
    header.ifi_flags = up ? IFF_UP : 0;
    return Request(RTM_SETLINK).put_header(header);
}

Request veth_add(int index, int peer_index, int peer_namespace) {
    const auto put_peer = [&](Request& peer) {
        describe_end(peer, peer_index);
        peer.put_number<uint32_t>(IFLA_NET_NS_FD, peer_namespace);
    };
    Request message(RTM_NEWLINK);
    describe_end(message, index);
    return message.put_nested(IFLA_LINKINFO, [&](Request& info) {
        info.put_string(IFLA_INFO_KIND, "veth").put_nested(IFLA_INFO_DATA, [&](Request& data) {
            data.put_nested(VETH_INFO_PEER, put_peer);
        });
    });
}

Request address_add(int index) {
    const std::array<uint8_t, 4> address{10, 78, 0, static_cast<uint8_t>(index)};
    return Request(RTM_NEWADDR)
        .put_header(ifaddrmsg{AF_INET, 24, 0, 0, static_cast<uint32_t>(index)})
        .put_bytes(IFA_LOCAL, address.data(), address.size());
}

}  // namespace softib::stress
