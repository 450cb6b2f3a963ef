// SPDX-License-Identifier: GPL-2.0
// What the tool keeps about a fabric that has compute nodes or an opensm. It is a tmpfs of its own,
// so that one unmount removes it all:
//
//   fabric          the cookie of the fabric's network namespace, and the fabric's name
//   sys/            that namespace's sysfs
//   hosts           the /etc/hosts of the nodes
//   rsh, hydra.hosts, openmpi.hosts     for MPI's launchers
//   management      the namespace of the management network
//   nodes/NAME/     net and ipc (namespaces), shm/, hcas (their parents in sysfs), its addresses
//   opensm/         its log, its output and its cache
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace softib {

class ClusterState {
public:
    // Takes the lowest free slot.
    static ClusterState create(const std::string& fabric);
    // Looks only among the fabrics of this network namespace.
    static std::optional<ClusterState> find(const std::string& fabric);
    static std::vector<ClusterState> all();

    void remove() const;

    std::string fabric() const;
    bool is_of_this_namespace() const;
    std::vector<std::string> nodes() const;
    // The paths below /sys of the parents of the node's HCAs.
    std::vector<std::string> hca_parents(const std::string& node) const;

    std::string path(std::string_view name) const;
    std::string node_path(const std::string& node, std::string_view name) const;
    std::string opensm_log() const { return path("opensm/opensm.log"); }

    // The name of the management network's namespace, and of the netdev that leads there.
    std::string management_name() const;
    // Network 0 is for management, and each further one for the nodes' nth IPoIB netdevs.
    static constexpr unsigned networks = 16;
    std::string address(unsigned network, unsigned host) const;

private:
    explicit ClusterState(unsigned slot) : slot_(slot) {}

    unsigned slot_;
};

// Where iproute2 keeps the network namespace of this name.
std::string netns_path(std::string_view name);

// The SO_NETNS_COOKIE of the caller's network namespace.
uint64_t netns_cookie();

}  // namespace softib
