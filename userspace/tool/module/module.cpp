// SPDX-License-Identifier: GPL-2.0
// Sends the tool's requests to the module, and reports its errors and warnings.
#include "module/module.hpp"

#include <linux/netlink.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <map>

#include "cli/aliases.hpp"
#include "cli/values.hpp"
#include "util/files.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

constexpr std::string_view unknown_node = "no node has that name";

int dry_runs = 0;

// The attributes that name nodes which are to exist already, and their texts.
std::map<softib_attr, std::string> nodes_named_in(const Request& request) {
    std::map<softib_attr, std::string> words;
    const Reply attributes = request.attributes();
    for (const softib_attr attribute : {SOFTIB_A_NODE, SOFTIB_A_PEER_NODE}) {
        if (attributes.has(attribute) && netlink::command_of(request) != SOFTIB_CMD_NODE_NEW) {
            words.emplace(attribute, attributes.text(attribute));
        }
    }
    return words;
}

void check(const netlink::Status& status) {
    if (status.failed_operation != nullptr) {
        throw Error("cannot {} generic netlink: {}", status.failed_operation,
                    std::strerror(status.error));
    }
    // The module starts its messages with its name, which report() would repeat.
    constexpr std::string_view prefix = SOFTIB_GENL_NAME ": ";
    const std::string message =
        status.extack.substr(status.extack.starts_with(prefix) ? prefix.size() : 0);
    if (status.error == 0) {
        if (!message.empty()) {
            report("warning: " + message);
        }
        return;
    }
    if (!message.empty()) {
        throw KernelError(status.error, message);
    }
    throw KernelError(status.error,
                      fmt::format("{}{}", std::strerror(status.error),
                                  status.error == EPERM ? ": a change needs CAP_NET_ADMIN" : ""));
}

}  // namespace

DryRun::DryRun() {
    dry_runs++;
}

DryRun::~DryRun() {
    dry_runs--;
}

bool DryRun::is_active() {
    return dry_runs > 0;
}

void DryRun::check(const Command& verb, const Arguments& arguments) {
    const DryRun dry_run;
    try {
        verb.run(arguments);
    } catch (const Stop&) {
        return;
    }
}

Module::Module() : socket_(NETLINK_GENERIC) {
    if (DryRun::is_active()) {
        throw DryRun::Stop();
    }
    const netlink::Status status = netlink::find_family(socket_, family_id_);
    if (status.error == ENOENT) {
        throw Error("the softib module is not loaded; run 'modprobe softib' as root");
    }
    check(status);
}

bool Module::is_loaded() {
    return exists("/sys/module/" SOFTIB_GENL_NAME);
}

void Module::change(Request request) {
    get(std::move(request), {});
}

void Module::get(Request request, const Visitor& visit) {
    exchange(std::move(request), visit, false);
}

void Module::dump(Request request, const Visitor& visit) {
    exchange(std::move(request), visit, true);
}

netlink::Status Module::send(Request request, const Visitor& visit, bool is_dump) {
    request.header()->nlmsg_type = family_id_;
    return is_dump ? socket_.dump(std::move(request), visit)
                   : socket_.request(std::move(request), visit);
}

// The module knows nodes only by name. Listing them all is slow in a large fabric, so that is done
// only for a word that the module has not taken.
void Module::exchange(Request request, const Visitor& visit, bool is_dump) {
    const auto words = nodes_named_in(request);
    if (std::ranges::all_of(words, [](const auto& word) { return is_valid_name(word.second); })) {
        const netlink::Status status = send(request, visit, is_dump);
        if (words.empty() || !status.extack.ends_with(unknown_node)) {
            return check(status);
        }
    }
    for (const auto& [attribute, word] : words) {
        request.replace_string(attribute, resolve(word));
    }
    check(send(std::move(request), visit, is_dump));
}

std::string Module::resolve(std::string_view word) {
    std::vector<Aliases> nodes;
    std::map<std::string, size_t, std::less<>> by_name;
    const auto node_of = [&](const Reply& reply) -> Aliases& {
        const auto [found, is_new] = by_name.emplace(reply.text(SOFTIB_A_NODE), nodes.size());
        return is_new ? nodes.emplace_back(Aliases{.name = found->first}) : nodes[found->second];
    };
    check(send(
        new_request(SOFTIB_CMD_NODE_GET),
        [&](const Reply& reply) {
            Aliases& node = node_of(reply);
            node.texts = {std::string(reply.text(SOFTIB_A_DESCRIPTION))};
            node.guids = reply.numbers<Guid>(SOFTIB_A_PORT_GUIDS);
            node.guids.push_back(reply.number(SOFTIB_A_GUID));
        },
        true));
    if (parse_guid(word)) {
        check(send(
            new_request(SOFTIB_CMD_PORT_GET),
            [&](const Reply& port) { node_of(port).guids.push_back(port.number(SOFTIB_A_GUID)); },
            true));
    }
    // A RoCE device is not among the nodes, and has a status on its one port.
    check(send(
        new_request(SOFTIB_CMD_STATUS_GET).put_number<uint8_t>(SOFTIB_A_PORT, 1),
        [&](const Reply& port) { node_of(port); }, true));
    return nodes[find_by_alias(nodes, word, "node")].name;
}

}  // namespace softib
