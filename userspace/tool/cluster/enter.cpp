// SPDX-License-Identifier: GPL-2.0
// Joins a node's namespaces, and builds its view of /sys, /dev and /etc in a new mount namespace.
#include "cluster/enter.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#include <filesystem>

#include "util/descriptor.hpp"
#include "util/device_files.hpp"
#include "util/files.hpp"

namespace softib {
namespace {

void bind_mount(const std::string& source, const std::string& target, unsigned long flags = 0) {
    check_call(mount(source.c_str(), target.c_str(), nullptr, MS_BIND | flags, nullptr),
               "mount {} on {}", source, target);
}

void cover_with_empty(const char* directory) {
    check_call(mount("softib", directory, "tmpfs", MS_NOSUID, "mode=755"), "mount a tmpfs on {}",
               directory);
}

void unshare_mounts() {
    check_call(unshare(CLONE_NEWNS), "create a mount namespace");
    check_call(mount(nullptr, "/", nullptr, MS_SLAVE | MS_REC, nullptr), "isolate the mounts");
}

// sysfs shows the netdevs of the namespace that has mounted it. EBUSY means that this one has.
void mount_sysfs() {
    constexpr const char* cgroups = "/sys/fs/cgroup";
    const int old_cgroups = open(cgroups, O_PATH | O_CLOEXEC);
    const int mounted = mount("sysfs", "/sys", "sysfs", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr);
    check_call(errno == EBUSY ? 0 : mounted, "mount /sys");
    if (old_cgroups >= 0) {
        const Descriptor kept(old_cgroups, "open");
        bind_mount(fmt::format("/proc/self/fd/{}", kept.get()), cgroups, MS_REC);
    }
}

// libibumad lists /sys/class/infiniband, and libibverbs the devices that have a device file.
void show_only(const std::vector<std::string>& parents) {
    std::filesystem::create_directory("/dev/infiniband");
    cover_with_empty("/dev/infiniband");
    cover_with_empty("/sys/class/infiniband");
    for (const DeviceFile& file : device_files_of(parents)) {
        file.create();
    }
    for (const std::string& parent : parents) {
        const std::filesystem::path path = "/sys/" + parent;
        for (const std::string& name : entries_of(path / "infiniband")) {
            std::filesystem::create_directory_symlink(
                fmt::format("../../{}/infiniband/{}", parent, name),
                "/sys/class/infiniband/" + name);
        }
    }
}

// The RDMA core leaves the counters out of a device's directory in all namespaces but its own.
void restore_counters(const ClusterState& state, const std::string& parent) {
    const std::string outside = state.path("sys/" + parent + "/infiniband/");
    for (const std::string& name : entries_of(outside)) {
        bind_mount(outside + name, fmt::format("/sys/{}/infiniband/{}", parent, name));
    }
}

}  // namespace

void join_namespace(const std::string& path, int type) {
    const int opened = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    check_call(opened, "open {}", path);
    const Descriptor file(opened, "open");
    check_call(setns(file.get(), type), "enter {}", path);
}

void enter_node(const ClusterState& state, const std::string& node) {
    if (geteuid() != 0) {
        throw Error("entering a node needs root");
    }
    join_namespace(state.node_path(node, "net"), CLONE_NEWNET);
    join_namespace(state.node_path(node, "ipc"), CLONE_NEWIPC);
    check_call(unshare(CLONE_NEWUTS), "create a UTS namespace");
    check_call(sethostname(node.data(), node.size()), "set the host name");
    unshare_mounts();
    mount_sysfs();
    const std::vector<std::string> parents = state.hca_parents(node);
    for (const std::string& parent : parents) {
        restore_counters(state, parent);
    }
    show_only(parents);
    bind_mount(state.path("hosts"), "/etc/hosts");
    bind_mount(state.node_path(node, "shm"), "/dev/shm");
}

std::string parent_of(const std::string& device) {
    return std::filesystem::canonical("/sys/class/infiniband/" + device + "/device")
        .lexically_relative("/sys");
}

void see_only_hca(const std::string& parent) {
    unshare_mounts();
    show_only({parent});
}

void configure_mpi(const ClusterState& state) {
    const std::string rsh = state.path("rsh");
    const std::string hosts = state.path("openmpi.hosts");
    const std::pair<const char*, std::string> defaults[] = {
        {"HYDRA_LAUNCHER", "rsh"},
        {"HYDRA_LAUNCHER_EXEC", rsh},
        {"HYDRA_HOST_FILE", state.path("hydra.hosts")},
        {"OMPI_MCA_plm_rsh_agent", rsh},
        {"PRTE_MCA_plm_ssh_agent", rsh},
        {"OMPI_MCA_orte_default_hostfile", hosts},
        {"PRTE_MCA_prte_default_hostfile", hosts},
        {"OMPI_MCA_oob_tcp_if_include", "eth0"},
        {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
        {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
        // All nodes share this machine's CPUs, and each would bind its first rank to the same one.
        {"OMPI_MCA_hwloc_base_binding_policy", "none"},
        {"PRTE_MCA_hwloc_default_binding_policy", "none"},
        {"OMPI_MCA_mpi_yield_when_idle", "1"},
        // They share its memory too, and with these a rank takes 65 MiB instead of 165.
        {"UCX_IB_RX_QUEUE_LEN", "256"},
        {"UCX_IB_TX_BUFS_GROW", "256"},
        // Open MPI reaches verbs through UCX, which Debian rules out, and only for listed cards.
        {"OMPI_MCA_pml", "^cm"},
        {"OMPI_MCA_osc", "^pt2pt"},
        {"OMPI_MCA_pml_ucx_tls", "any"},
        {"OMPI_MCA_pml_ucx_devices", "any"},
    };
    for (const auto& [name, value] : defaults) {
        check_call(setenv(name, value.c_str(), 0), "set {}", name);
    }
}

}  // namespace softib
