// SPDX-License-Identifier: GPL-2.0
// Runs the steps of a configuration file, and undoes them in reverse order.
#include "config/apply.hpp"

#include <net/if.h>

#include "cli/key.hpp"
#include "cluster/cluster.hpp"
#include "config/names.hpp"
#include "config/rdma_link.hpp"
#include "module/nodes.hpp"
#include "topology/create.hpp"
#include "util/blocked_signals.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

void require_keys(const Config& config) {
    for (const Step& step : config.steps) {
        if (const auto path = step.invocation.arguments.find("key")) {
            config.at(step.line, [&] { read_key_file(*path); });
        }
    }
}

void require_free(const Config& config, const Names& names) {
    Module module;
    for (const std::string& name : names_in_use(module)) {
        if (const auto found = names.find(name); found != names.end()) {
            config.at(found->second, [&] { throw Error("{} exists already", quote(name)); });
        }
    }
}

void remove_fabric(Module& module, const std::string& name) {
    if (fabrics_of(module).contains(name)) {
        destroy_fabric(module, name);
    } else {
        remove_cluster(name);
    }
}

void remove_node(Module& module, const std::string& name, softib_node_type type) {
    bool exists = false;
    module.dump(new_request(SOFTIB_CMD_NODE_GET), [&](const Reply& node) {
        exists |= node.text(SOFTIB_A_NODE) == name && node.number(SOFTIB_A_TYPE) == type;
    });
    if (exists) {
        module.change(new_request(SOFTIB_CMD_NODE_DEL).put_string(SOFTIB_A_NODE, name));
    }
}

void remove_created(Module& module, const Step& step) {
    switch (step.creates) {
    case ObjectType::Nothing:
        return;
    case ObjectType::Hca:
        return remove_node(module, step.name, SOFTIB_NODE_HCA);
    case ObjectType::Switch:
        return remove_node(module, step.name, SOFTIB_NODE_SWITCH);
    case ObjectType::Router:
        return remove_node(module, step.name, SOFTIB_NODE_ROUTER);
    case ObjectType::RoceLink:
        return delete_rdma_link(step.name);
    case ObjectType::Fabric:
        return remove_fabric(module, step.name);
    }
}

// Undoes the first `count` steps, last first. Reports each failure, continues after it, and returns
// the number of failures.
size_t undo(const Config& config, size_t count) {
    Module module;
    size_t failures = 0;
    while (count-- > 0) {
        const Step& step = config.steps[count];
        try {
            config.at(step.line, [&] { remove_created(module, step); });
        } catch (const Error& error) {
            report(error.what());
            failures++;
        }
    }
    return failures;
}

}  // namespace

void require_netdevs(const Config& config) {
    for (const Step& step : config.steps) {
        const auto netdev = step.invocation.arguments.find("netdev");
        if (netdev && if_nametoindex(netdev->c_str()) == 0) {
            config.at(step.line, [&] { throw Error("there is no netdev {}", quote(*netdev)); });
        }
    }
}

void bring_up(const Config& config) {
    const Names names = check_names(config);
    require_keys(config);
    require_netdevs(config);
    require_free(config, names);

    const BlockedSignals blocked;
    size_t done = 0;
    try {
        for (const Step& step : config.steps) {
            config.at(step.line, [&] { step.invocation.verb->run(step.invocation.arguments); });
            done++;
            if (BlockedSignals::any_arrived()) {
                throw Error("{}: interrupted", config.source);
            }
        }
    } catch (const std::exception&) {
        undo(config, done);
        throw;
    }
}

void take_down(const Config& config) {
    if (const size_t failures = undo(config, config.steps.size()); failures != 0) {
        throw Error("{}: {} of its lines could not be undone", config.source, failures);
    }
}

}  // namespace softib
