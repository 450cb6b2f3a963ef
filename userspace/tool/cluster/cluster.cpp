// SPDX-License-Identifier: GPL-2.0
// The order in which a fabric's compute nodes and its opensm are created and removed.
#include "cluster/cluster.hpp"

#include "cluster/nodes.hpp"
#include "cluster/opensm.hpp"
#include "cluster/system.hpp"
#include "util/blocked_signals.hpp"
#include "util/files.hpp"

namespace softib {

void load_rdma_modules(const Plan& plan) {
    std::vector<std::string> wanted;
    if (!plan.compute_nodes.empty()) {
        wanted = {"ib_umad", "ib_uverbs", "rdma_ucm", "ib_ipoib"};
    } else if (plan.managed) {
        wanted = {"ib_umad"};
    }
    std::erase_if(wanted, [](const std::string& name) { return exists("/sys/module/" + name); });
    if (!wanted.empty()) {
        wanted.insert(wanted.begin(), {"modprobe", "-a"});
        run_required(wanted);
    }
}

void create_cluster(Module& module, const Plan& plan) {
    // An earlier fabric of this name may have gone without `fabric down`.
    remove_cluster(plan.fabric);
    if (plan.compute_nodes.empty() && !plan.managed) {
        return;
    }
    const BlockedSignals blocked;
    try {
        const ClusterState state = ClusterState::create(plan.fabric);
        if (!plan.compute_nodes.empty()) {
            create_nodes(module, state, plan);
        }
        if (plan.managed) {
            start_opensm(module, state, plan);
            await_ipoib(state, plan);
        }
        require_uninterrupted();
    } catch (const std::exception&) {
        // A signal that has arrived ends the process as soon as it is unblocked.
        remove_cluster(plan.fabric);
        throw;
    }
}

void remove_cluster(const std::string& fabric) {
    if (const auto state = ClusterState::find(fabric)) {
        const BlockedSignals blocked;
        stop_opensm(*state);
        remove_nodes(*state);
        state->remove();
    }
}

}  // namespace softib
