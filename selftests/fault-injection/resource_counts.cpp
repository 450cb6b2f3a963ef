// SPDX-License-Identifier: GPL-2.0
// Counts softib's objects, the RDMA core's resources, and sockets and mappings in /proc.
#include "resource_counts.hpp"

#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>

#include <filesystem>
#include <fstream>
#include <map>

#include "stress/netlink_requests.hpp"

namespace softib::stress {
namespace {

using Counts = std::map<std::string, uint64_t>;

void count_in_module(Counts& counts) {
    static const Family family;
    Socket socket(NETLINK_GENERIC);
    const auto count = [&](const char* what, softib_command command, softib_attr attribute) {
        check(socket.dump(family.request(command),
                          [&](const Reply& item) { counts[what] += item.every(attribute).size(); }),
              what);
    };
    count("nodes", SOFTIB_CMD_NODE_GET, SOFTIB_A_NODE);
    count("cable ends", SOFTIB_CMD_PORT_GET, SOFTIB_A_MEDIUM);
    count("fabrics", SOFTIB_CMD_FABRIC_GET, SOFTIB_A_FABRIC);
    count("faults", SOFTIB_CMD_FAULT_GET, SOFTIB_A_FAULT);
}

// The RDMA core registers a device even if a client such as ib_mad fails to attach, so the new
// device's resources are not counted.
void count_in_core(Counts& counts) {
    const auto visit = [&](const Reply& device) {
        counts["devices"]++;
        if (device.text(RDMA_NLDEV_ATTR_DEV_NAME) == new_name) {
            return;
        }
        const Reply summary = device.nested(RDMA_NLDEV_ATTR_RES_SUMMARY);
        for (const std::string_view payload : summary.every(RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY)) {
            const Reply entry(payload);
            counts[std::string(entry.text(RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME))] +=
                entry.number(RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR);
        }
    };
    check(Socket(NETLINK_RDMA).dump(netlink::rdma_request(RDMA_NLDEV_CMD_RES_GET), visit),
          "rdma resource");
    for (const auto& entry : std::filesystem::directory_iterator("/sys/devices")) {
        counts["parent devices"] += entry.path().filename().string().starts_with("softib") ? 1 : 0;
    }
}

std::vector<std::string> lines_with(const char* path, const char* text) {
    std::vector<std::string> lines;
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
        if (line.find(text) != std::string::npos) {
            lines.push_back(line);
        }
    }
    return lines;
}

void count_in_proc(Counts& counts) {
    counts["packet handlers"] = lines_with("/proc/thread-self/net/ptype", "[softib]").size();
    counts["UDP sockets"] = lines_with("/proc/thread-self/net/udp", ":").size() +
                            lines_with("/proc/thread-self/net/udp6", ":").size();
    counts["mapped rings"] = lines_with("/proc/self/maps", "uverbs").size();
    const std::string pinned = lines_with("/proc/self/status", "VmPin:").at(0);
    counts["pinned KiB"] = std::stoul(pinned.substr(pinned.find(':') + 1));
}

}  // namespace

std::string count_resources() {
    Counts counts;
    count_in_module(counts);
    count_in_core(counts);
    count_in_proc(counts);
    std::string text;
    for (const auto& [what, count] : counts) {
        text += count != 0 ? " " + what + "=" + std::to_string(count) : "";
    }
    return text;
}

}  // namespace softib::stress
