// SPDX-License-Identifier: GPL-2.0
// `softib doctor`: collects the state of the host and the fabric, and runs the checks of doctor/.
#include <cerrno>
#include <cstdio>

#include "cmd/objects.hpp"
#include "doctor/checks.hpp"
#include "util/text.hpp"
#include "watch/interval.hpp"
#include "watch/snapshot.hpp"

namespace softib {
namespace {

struct Observation {
    Snapshot before;
    Snapshot after;
    bool module_too_old = false;
};

Observation observe(double interval) {
    Module module;
    const auto sample = [&] {
        Snapshot snapshot = take_snapshot(module);
        snapshot.qps = read_qps(module);
        return snapshot;
    };
    try {
        Snapshot before = sample();
        sleep_until(before.nodes.empty() ? 0 : before.seconds + interval);
        Snapshot after = sample();
        read_forwarding(module, after);
        return {std::move(before), std::move(after)};
    } catch (const KernelError& error) {
        if (error.code() != EOPNOTSUPP) {
            throw;
        }
        return {{}, {}, true};
    }
}

std::string no_problems_text(const Snapshot& now) {
    if (now.nodes.empty()) {
        return "The installation is sound. There is no device yet: add one with 'rdma link add'.";
    }
    return fmt::format("The installation is sound, and so is the fabric of {}.",
                       counted(now.nodes.size(), "node"));
}

void doctor(const Arguments& arguments) {
    const double interval = interval_of(arguments);
    // A netlink request would load the module, and doctor must change nothing.
    const Observation observed = Module::is_loaded() ? observe(interval) : Observation();
    std::vector<std::string> devices;
    for (const LiveNode& node : observed.after.nodes) {
        if (node.device) {
            devices.push_back(node.name);
        }
    }
    Host host = inspect_host(devices);
    host.module.too_old = observed.module_too_old;

    Findings findings;
    check_installation(host, findings);
    check_fabric(host, observed.before, observed.after, findings);

    const size_t count = findings.problems().size();
    if (arguments.json) {
        fmt::print("{}\n", findings.json().dump());
    } else {
        fmt::print("{}", count == 0 ? no_problems_text(observed.after) + "\n"
                                    : findings.text(arguments.details));
    }
    if (count != 0) {
        std::fflush(stdout);
        throw Error("found {}", counted(count, "problem"));
    }
}

}  // namespace

Command doctor_object() {
    return {.name = "doctor",
            .summary = "Check the installation and the fabric, and say what mends each problem",
            .keywords = {interval_keyword()},
            .run = doctor};
}

}  // namespace softib
