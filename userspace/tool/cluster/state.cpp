// SPDX-License-Identifier: GPL-2.0
// Creates, finds and removes the state directories of fabrics.
#include "cluster/state.hpp"

#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>

#include "cluster/system.hpp"
#include "util/descriptor.hpp"
#include "util/files.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

constexpr const char* root = "/run/softib-fabrics";
// The slots divide 198.18.0.0/15, which RFC 2544 reserves for tests.
constexpr unsigned slots = 512 / ClusterState::networks;

// `ip netns exec` makes a mount namespace for one command, and no later command would see the
// state.
void require_lasting_mounts() {
    const auto own = identity_of("/proc/self/ns/mnt");
    if (own != identity_of("/proc/1/ns/mnt") &&
        own != identity_of(fmt::format("/proc/{}/ns/mnt", getppid()))) {
        throw Error(
            "nodes and managed need mounts that outlast this command, which has a mount namespace "
            "of its own, as under 'ip netns exec'; run it from a shell in that namespace");
    }
}

}  // namespace

std::string netns_path(std::string_view name) {
    return fmt::format("/run/netns/{}", name);
}

uint64_t netns_cookie() {
    const Descriptor probe(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket");
    uint64_t cookie = 0;
    socklen_t size = sizeof(cookie);
    check_call(getsockopt(probe.get(), SOL_SOCKET, SO_NETNS_COOKIE, &cookie, &size),
               "read the network namespace's cookie");
    return cookie;
}

ClusterState ClusterState::create(const std::string& fabric) {
    require_lasting_mounts();
    if (mkdir(root, 0755) != 0 && errno != EEXIST) {
        check_call(-1, "create {}", root);
    }
    for (unsigned slot = 0; slot < slots; slot++) {
        const ClusterState state(slot);
        const int made = mkdir(state.path("").c_str(), 0755);
        if (made != 0 && errno == EEXIST) {
            continue;
        }
        check_call(made, "create {}", state.path(""));
        try {
            check_call(mount("softib", state.path("").c_str(), "tmpfs", MS_NOSUID, "mode=755"),
                       "mount a tmpfs on {}", state.path(""));
            write_file(state.path("fabric"), fmt::format("{} {}\n", netns_cookie(), fabric));
        } catch (const Error&) {
            state.remove();
            throw;
        }
        return state;
    }
    throw Error("at most {} fabrics can have nodes or be managed", slots);
}

std::vector<ClusterState> ClusterState::all() {
    std::vector<ClusterState> states;
    for (unsigned slot = 0; slot < slots; slot++) {
        if (const ClusterState state(slot); exists(state.path("fabric"))) {
            states.push_back(state);
        }
    }
    return states;
}

std::optional<ClusterState> ClusterState::find(const std::string& fabric) {
    for (const ClusterState& state : all()) {
        if (state.fabric() == fabric && state.is_of_this_namespace()) {
            return state;
        }
    }
    return std::nullopt;
}

void ClusterState::remove() const {
    umount2(path("").c_str(), MNT_DETACH);
    check_call(rmdir(path("").c_str()), "remove {}", path(""));
    // This fails while another fabric has a slot.
    rmdir(root);
}

std::string ClusterState::fabric() const {
    const std::string line = first_line_of(path("fabric"));
    return line.substr(line.find(' ') + 1);
}

bool ClusterState::is_of_this_namespace() const {
    return first_line_of(path("fabric")).starts_with(fmt::format("{} ", netns_cookie()));
}

std::vector<std::string> ClusterState::nodes() const {
    std::vector<std::string> names = entries_of(path("nodes"));
    std::ranges::sort(names, [](const std::string& a, const std::string& b) {
        return strverscmp(a.c_str(), b.c_str()) < 0;
    });
    return names;
}

std::vector<std::string> ClusterState::hca_parents(const std::string& node) const {
    const std::string list = contents_of(node_path(node, "hcas"));
    std::vector<std::string> parents;
    for (const std::string_view line : split(list, "\n")) {
        if (!line.empty()) {
            parents.emplace_back(line);
        }
    }
    return parents;
}

std::string ClusterState::path(std::string_view name) const {
    return fmt::format("{}/{}/{}", root, slot_, name);
}

std::string ClusterState::node_path(const std::string& node, std::string_view name) const {
    return path(fmt::format("nodes/{}/{}", node, name));
}

std::string ClusterState::management_name() const {
    return fmt::format("softib{}", slot_);
}

std::string ClusterState::address(unsigned network, unsigned host) const {
    const unsigned index = slot_ * networks + network;
    return fmt::format("198.{}.{}.{}", 18 + index / 256, index % 256, host);
}

}  // namespace softib
