// SPDX-License-Identifier: GPL-2.0
// Runs opensm as a daemon whose files are in the fabric's state directory.
#include "cluster/opensm.hpp"

#include <fcntl.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "cluster/enter.hpp"
#include "cluster/system.hpp"
#include "util/descriptor.hpp"
#include "util/files.hpp"
#include "util/out_of_memory.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds least_sweep_limit{60};
constexpr std::chrono::seconds training_limit{1};
constexpr size_t cables_a_second = 50;

// A saved fabric may have cables that are pulled, so the module is asked which links are up.
PortId choose_port(Module& module, const Plan& plan) {
    constexpr uint64_t link_up = 5;
    std::optional<PortId> first;
    const auto has_found = [&] {
        for (const size_t hca : plan.devices) {
            module.dump(new_request(SOFTIB_CMD_PORT_GET).put_string(SOFTIB_A_NODE, plan.names[hca]),
                        [&](const Reply& port) {
                            if (!first && port.number(SOFTIB_A_PHYS_STATE) == link_up) {
                                first = {hca, static_cast<unsigned>(port.number(SOFTIB_A_PORT))};
                            }
                        });
        }
        return first.has_value();
    };
    await(training_limit, has_found);
    if (!first) {
        throw Error("opensm needs an RDMA device whose link is up");
    }
    return *first;
}

// opensm gives every HCA the same LMC, and an enhanced port 0 too only if it is told to.
std::string options_for_lids(const Topology& topology) {
    unsigned lmc = 0;
    bool on_switches = false;
    for (const Node& node : topology.nodes) {
        for (const PortLid lid : node.lids) {
            lmc = std::max<unsigned>(lmc, lid.lmc);
            on_switches |= node.is_switch() && lid.lmc != 0;
        }
    }
    return fmt::format("lmc {}\nlmc_esp0 {}\n", lmc, on_switches ? "TRUE" : "FALSE");
}

// This machine's own files are for another fabric. A later line overrides an earlier one.
void write_options(const ClusterState& state, const Plan& plan) {
    constexpr size_t max_options_bytes = size_t{1} << 20;
    std::string options = options_for_lids(plan.topology);
    options += fmt::format("partition_config_file {}\n", state.path("opensm/partitions.conf"));
    options += "transaction_timeout 1000\n";
    if (plan.opensm_config) {
        options += read_file(*plan.opensm_config, max_options_bytes);
    }
    write_file(state.path("opensm/opensm.conf"), options);
    write_file(state.path("opensm/partitions.conf"), "Default=0x7fff, ipoib : ALL=full;\n");
}

void enter_place_of(const ClusterState& state, const Plan& plan, size_t hca) {
    for (const ComputeNode& node : plan.compute_nodes) {
        if (std::ranges::count(node.hcas, hca) != 0) {
            return enter_node(state, node.name);
        }
    }
    // opensm looks only at the first 32 or 128 devices that it sees.
    see_only_hca(parent_of(plan.names[hca]));
}

// Runs in the child. It must keep none of the tool's files open, or a pipe from the tool would
// never end.
[[noreturn]] void become_opensm(const ClusterState& state, const Plan& plan, PortId port) {
    const std::string directory = state.path("opensm");
    const Descriptor input(open("/dev/null", O_RDONLY), "open");
    const Descriptor output(creat((directory + "/output").c_str(), 0644), "creat");
    dup2(input.get(), STDIN_FILENO);
    dup2(output.get(), STDOUT_FILENO);
    dup2(output.get(), STDERR_FILENO);
    closefrom(STDERR_FILENO + 1);
    setsid();
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    enter_place_of(state, plan, port.node);
    setenv("OSM_CACHE_DIR", directory.c_str(), 1);
    setenv("OSM_TMP_DIR", directory.c_str(), 1);
    // -d 2 makes it flush each line of its log.
    exec_program({"opensm", "--config", directory + "/opensm.conf", "--guid",
                  guid_text(plan.topology.nodes[port.node].port_guid(port.port)), "--log_file",
                  state.opensm_log(), "-d", "2"});
}

std::string last_line_of(const std::string& path) {
    std::string text = contents_of(path);
    text.erase(text.find_last_not_of("\n ") + 1);
    return text.substr(text.rfind('\n') + 1);
}

// A process ID may pass to another process, so opensm is known by its command line.
bool is_opensm_of(const ClusterState& state, const std::string& process) {
    return contents_of(process + "/cmdline")
        .starts_with(
            fmt::format("opensm{0}--config{0}{1}{0}", '\0', state.path("opensm/opensm.conf")));
}

}  // namespace

void start_opensm(Module& module, const ClusterState& state, const Plan& plan) {
    const PortId port = choose_port(module, plan);
    fs::create_directory(state.path("opensm"));
    fs::remove(state.opensm_log());
    write_options(state, plan);
    const pid_t child = fork();
    check_call(child, "start opensm");
    if (child == 0) {
        try {
            become_opensm(state, plan, port);
        } catch (const std::exception& error) {
            std::fputs(message_of(error), stderr);
            _exit(1);
        }
    }
    const auto limit =
        least_sweep_limit + std::chrono::seconds(plan.topology.cables.size() / cables_a_second);
    bool has_ended = false;
    try {
        const bool is_up = await(limit, [&] {
            has_ended = waitpid(child, nullptr, WNOHANG) == child;
            if (has_ended) {
                throw Error("opensm has ended: {}", last_line_of(state.path("opensm/output")));
            }
            return contents_of(state.opensm_log()).find("SUBNET UP") != std::string::npos;
        });
        if (!is_up) {
            throw Error("opensm has not brought the subnet up in {} s; its log ends: {}",
                        limit.count(), last_line_of(state.opensm_log()));
        }
    } catch (const Error&) {
        // It may not have got as far as the command line by which stop_opensm() knows it.
        if (!has_ended) {
            kill(child, SIGKILL);
            waitpid(child, nullptr, 0);
        }
        throw;
    }
}

bool is_opensm_running(const ClusterState& state) {
    return std::ranges::any_of(entries_of("/proc"), [&](const std::string& name) {
        return is_opensm_of(state, "/proc/" + name);
    });
}

// Its state goes with the fabric, so it need not end in order.
void stop_opensm(const ClusterState& state) {
    kill_processes([&](const std::string& process) { return is_opensm_of(state, process); });
}

}  // namespace softib
