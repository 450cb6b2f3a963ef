// SPDX-License-Identifier: GPL-2.0
// Sends the tool's requests to the module, and reports its errors and warnings.
#include "module/module.hpp"

#include <linux/netlink.h>

#include <cerrno>
#include <cstring>

#include "util/files.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

int dry_runs = 0;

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
    request.header()->nlmsg_type = family_id_;
    check(socket_.request(std::move(request), visit));
}

void Module::dump(Request request, const Visitor& visit) {
    request.header()->nlmsg_type = family_id_;
    check(socket_.dump(std::move(request), visit));
}

}  // namespace softib
