// SPDX-License-Identifier: GPL-2.0
#include "config/rdma_link.hpp"

#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>
#include <rdma/softib-abi.h>

#include <cerrno>
#include <cstring>

#include "cli/settings.hpp"
#include "cli/values.hpp"
#include "util/error.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

// One request to the RDMA core, whose netlink is not generic and gives no words with a refusal.
class Exchange {
public:
    using Attributes = std::map<uint16_t, const nlattr*>;
    using Visitor = std::function<void(const Attributes&)>;

    Exchange(rdma_nldev_command command, uint16_t flags)
        : request_(mnl_nlmsg_put_header(buffer_.data())) {
        request_->nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command);
        request_->nlmsg_flags = NLM_F_REQUEST | flags;
    }

    Exchange& put(rdma_nldev_attr attribute, const std::string& text) {
        mnl_attr_put_strz(request_, attribute, text.c_str());
        return *this;
    }

    Exchange& put(rdma_nldev_attr attribute, uint32_t number) {
        mnl_attr_put_u32(request_, attribute, number);
        return *this;
    }

    // Returns an errno, or 0.
    int run(Visitor visit = {}) {
        const std::unique_ptr<mnl_socket, int (*)(mnl_socket*)> socket(
            mnl_socket_open2(NETLINK_RDMA, SOCK_CLOEXEC), mnl_socket_close);
        if (!socket || mnl_socket_sendto(socket.get(), request_, request_->nlmsg_len) < 0) {
            return errno;
        }
        int result = MNL_CB_OK;
        while (result == MNL_CB_OK) {
            const ssize_t size = mnl_socket_recvfrom(socket.get(), buffer_.data(), buffer_.size());
            result = size < 0 ? MNL_CB_ERROR : mnl_cb_run(buffer_.data(), size, 0, 0, read, &visit);
        }
        return result == MNL_CB_ERROR ? errno : 0;
    }

private:
    static int note(const nlattr* attribute, void* attributes) {
        static_cast<Attributes*>(attributes)->emplace(mnl_attr_get_type(attribute), attribute);
        return MNL_CB_OK;
    }

    static int read(const nlmsghdr* message, void* visitor) {
        Attributes attributes;
        mnl_attr_parse(message, 0, note, &attributes);
        if (const Visitor& visit = *static_cast<Visitor*>(visitor)) {
            visit(attributes);
        }
        return MNL_CB_OK;
    }

    std::vector<char> buffer_ = std::vector<char>(32768);
    nlmsghdr* request_;
};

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
    Request only_to_check_the_netdev(SOFTIB_CMD_UNSPEC);
    put_settings(only_to_check_the_netdev, arguments);

    const Module loaded;
    const int error = Exchange(RDMA_NLDEV_CMD_NEWLINK, NLM_F_ACK)
                          .put(RDMA_NLDEV_ATTR_DEV_NAME, name)
                          .put(RDMA_NLDEV_ATTR_LINK_TYPE, type)
                          .put(RDMA_NLDEV_ATTR_NDEV_NAME, netdev)
                          .run();
    if (error != 0) {
        throw Error(
            "cannot add {} on {}: {}{}", name, netdev, std::strerror(error),
            error == EPERM ? ": a change needs CAP_NET_ADMIN" : "; the kernel log says why");
    }
}

std::optional<uint32_t> index_of(const std::string& name) {
    std::optional<uint32_t> index;
    const int error =
        Exchange(RDMA_NLDEV_CMD_GET, NLM_F_DUMP).run([&](const Exchange::Attributes& device) {
            if (name == mnl_attr_get_str(device.at(RDMA_NLDEV_ATTR_DEV_NAME))) {
                index = mnl_attr_get_u32(device.at(RDMA_NLDEV_ATTR_DEV_INDEX));
            }
        });
    if (error != 0) {
        throw Error("cannot list the RDMA devices: {}", std::strerror(error));
    }
    return index;
}

bool is_softib_device(uint32_t index) {
    bool is_ours = false;
    const int error =
        Exchange(RDMA_NLDEV_CMD_GET_CHARDEV, NLM_F_ACK)
            .put(RDMA_NLDEV_ATTR_DEV_INDEX, index)
            .put(RDMA_NLDEV_ATTR_CHARDEV_TYPE, "uverbs")
            .run([&](const Exchange::Attributes& device) {
                const auto id = device.find(RDMA_NLDEV_ATTR_UVERBS_DRIVER_ID);
                is_ours = id != device.end() && mnl_attr_get_u32(id->second) == SOFTIB_DRIVER_ID;
            });
    if (error != 0) {
        throw Error("cannot tell the device's driver: {}", std::strerror(error));
    }
    return is_ours;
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

void delete_rdma_link(const std::string& name) {
    const auto index = index_of(name);
    if (!index || !is_softib_device(*index)) {
        return;
    }
    const int error =
        Exchange(RDMA_NLDEV_CMD_DELLINK, NLM_F_ACK).put(RDMA_NLDEV_ATTR_DEV_INDEX, *index).run();
    if (error != 0) {
        throw Error("cannot delete {}: {}", name, std::strerror(error));
    }
}

}  // namespace softib
