// SPDX-License-Identifier: GPL-2.0
// Checks the arguments of `rdma link add`, and adds and deletes devices over RDMA netlink.
#include "config/rdma_link.hpp"

#include <linux/netlink.h>
#include <rdma/softib-abi.h>

#include <cerrno>
#include <cstring>

#include "cli/settings.hpp"
#include "cli/values.hpp"
#include "netlink/rdma.hpp"
#include "util/error.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

void add(const Arguments& arguments) {
    const std::string name = to_name(arguments.text("NAME"));
    const std::string& type = arguments.text("type");
    const std::string& netdev = arguments.text("netdev");
    if (type != "softib" && type != roce_link_type) {
        throw UsageError("type must be softib or {}, not {}", roce_link_type, quote(type));
    }
    if (type != roce_link_type && name.size() > SOFTIB_MAX_DEVICE_NAME) {
        throw UsageError("an HCA's name has at most {} characters, unlike {}",
                         SOFTIB_MAX_DEVICE_NAME, quote(name));
    }
    // Only checks the netdev's name, as for softib's own verbs.
    Request unsent = new_request(SOFTIB_CMD_NODE_NEW);
    put_settings(unsent, arguments);

    // Loads the module, which registers the link types. A dry run stops here.
    const Module loaded;
    add_rdma_link(name, type, netdev);
}

bool is_softib_device(netlink::Socket& socket, uint32_t index) {
    Request request = netlink::rdma_request(RDMA_NLDEV_CMD_GET_CHARDEV);
    request.put_number<uint32_t>(RDMA_NLDEV_ATTR_DEV_INDEX, index)
        .put_string(RDMA_NLDEV_ATTR_CHARDEV_TYPE, "uverbs");
    std::optional<uint64_t> driver_id;
    const netlink::Status status = socket.request(request, [&](const Reply& device) {
        driver_id = device.find_number(RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID);
    });
    if (status.error != 0) {
        throw Error("cannot tell the device's driver: {}", std::strerror(status.error));
    }
    return driver_id == uint64_t{SOFTIB_DRIVER_ID};
}

}  // namespace

Command rdma_program() {
    const Command verb{.name = "add",
                       .summary = {},
                       .operands = {{"NAME", {}}},
                       .keywords = {{"type", "TYPE", {}}, {"netdev", "DEV", {}}},
                       .run = add};
    return {.name = "rdma",
            .summary = {},
            .subcommands = {{.name = "link", .summary = {}, .subcommands = {verb}}}};
}

void add_rdma_link(std::string_view name, std::string_view type, std::string_view netdev) {
    const int error =
        netlink::Socket(NETLINK_RDMA).request(netlink::rdma_link_add(name, type, netdev)).error;
    if (error != 0) {
        throw KernelError(
            error, fmt::format("cannot add {} on {}: {}{}", name, netdev, std::strerror(error),
                               error == EPERM ? ": a change needs CAP_NET_ADMIN"
                                              : "; the kernel log says why"));
    }
}

void delete_rdma_link(const std::string& name) {
    netlink::Socket socket(NETLINK_RDMA);
    std::optional<uint32_t> index;
    if (const int error = netlink::find_rdma_device(socket, name, index).error; error != 0) {
        throw Error("cannot list the RDMA devices: {}", std::strerror(error));
    }
    if (!index || !is_softib_device(socket, *index)) {
        return;
    }
    if (const int error = socket.request(netlink::rdma_link_delete(*index)).error; error != 0) {
        throw Error("cannot delete {}: {}", name, std::strerror(error));
    }
}

}  // namespace softib
