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
    Host host;
    Baseline before = {};
    Snapshot after = {};
};

Observation observe(double interval) {
    // A netlink request would load the module, and doctor must change nothing.
    if (!Module::is_loaded()) {
        return {inspect_host({})};
    }
    Module module;
    try {
        // This forks, which is slow once the process holds the snapshot of a large fabric.
        Host host = inspect_host(read_device_names(module));
        Baseline before = take_baseline(module);
        before.qps = read_qps(module);
        sleep_until(before.nodes.empty() ? 0 : before.seconds + interval);
        Snapshot after = take_snapshot(module);
        after.qps = read_qps(module);
        read_forwarding(module, after);
        return {std::move(host), std::move(before), std::move(after)};
    } catch (const KernelError& error) {
        if (error.code() != EOPNOTSUPP) {
            throw;
        }
        Host host = inspect_host({});
        host.module.too_old = true;
        return {std::move(host)};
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
    const Observation observed = observe(interval_of(arguments));
    Findings findings;
    check_installation(observed.host, findings);
    check_fabric(observed.host, observed.before, observed.after, findings);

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
