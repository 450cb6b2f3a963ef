// SPDX-License-Identifier: GPL-2.0
// Asks modprobe which modules it would load, and finds out whether anything still uses them.
#include "up/modules.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include <algorithm>
#include <set>

#include "cluster/enter.hpp"
#include "cluster/state.hpp"
#include "cluster/system.hpp"
#include "module/module.hpp"
#include "util/files.hpp"
#include "util/subprocess.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

using Names = std::vector<std::string>;

bool is_loaded(const std::string& module) {
    return exists("/sys/module/" + module);
}

// The module and those that it needs, in the order of loading. One that is built in is left out.
std::optional<Names> with_dependencies(const std::string& module) {
    const auto result = run_program({"modprobe", "--show-depends", module});
    if (!result) {
        throw Error("the program modprobe is needed, and is not in PATH");
    }
    if (!result->succeeded) {
        return std::nullopt;
    }
    Names names;
    for (const std::string_view line : split(result->output, "\n")) {
        if (const auto words = split(line, " "); words.size() > 1 && words[0] == "insmod") {
            const std::string_view file = words[1].substr(words[1].rfind('/') + 1);
            std::ranges::replace(names.emplace_back(file.substr(0, file.find('.'))), '-', '_');
        }
    }
    return names;
}

[[noreturn]] void refuse(const Names& missing) {
    utsname system{};
    uname(&system);
    const bool roce_would_do = std::ranges::all_of(
        missing, [](const std::string& name) { return name == "ib_umad" || name == "ib_ipoib"; });
    throw Error("Linux {} has no module {}{}", system.release, join(missing, " and no "),
                roce_would_do ? "; 'softib up roce' needs neither ib_umad nor ib_ipoib" : "");
}

// One path for each network namespace that has a name or a process.
Names network_namespaces() {
    std::set<FileIdentity> seen;
    Names paths;
    const auto add = [&](const std::string& path) {
        if (const auto identity = identity_of(path); identity && seen.insert(*identity).second) {
            paths.push_back(path);
        }
    };
    for (const std::string& name : entries_of(netns_path(""))) {
        add(netns_path(name));
    }
    for (const std::string& name : entries_of("/proc")) {
        add(fmt::format("/proc/{}/ns/net", name));
    }
    return paths;
}

// Nodes and netdevs hold no reference to their module, and would be removed with it.
bool has_objects_here(const std::string& module) {
    if (module == "softib") {
        bool found = false;
        for (const softib_command command : {SOFTIB_CMD_NODE_GET, SOFTIB_CMD_STATUS_GET}) {
            Module().dump(new_request(command), [&](const Reply&) { found = true; });
        }
        return found;
    }
    // IPoIB makes a netdev for every port, wanted or not.
    return !run_required(module == "ib_ipoib" ? Names{"ip", "link", "show", "up", "type", "ipoib"}
                                              : Names{"ip", "link", "show", "type", module})
                .empty();
}

// A namespace that cannot be asked counts as a user, unless it has gone meanwhile.
bool has_objects(const std::string& module) {
    constexpr unsigned timeout_seconds = 60;
    return is_loaded(module) &&
           std::ranges::any_of(network_namespaces(), [&](const std::string& path) {
               const ProcessResult result = run_in_child(
                   [&] {
                       join_namespace(path, CLONE_NEWNET);
                       fmt::print("{}", has_objects_here(module) ? "used" : "");
                   },
                   timeout_seconds);
               return result.succeeded ? !result.output.empty() : exists(path);
           });
}

}  // namespace

void load_modules(UpRecord& record) {
    Names wanted = record.roce ? Names{"softib", "ib_uverbs", "rdma_ucm", "dummy", "macvlan"}
                               : Names{"softib", "ib_uverbs", "rdma_ucm", "ib_umad", "ib_ipoib"};
    std::erase_if(wanted, is_loaded);
    Names missing;
    for (const std::string& module : wanted) {
        const auto needed = with_dependencies(module);
        if (!needed) {
            missing.push_back(module);
        }
        for (const std::string& name : needed.value_or(Names())) {
            if (!is_loaded(name) && std::ranges::count(record.modules, name) == 0) {
                record.modules.push_back(name);
            }
        }
    }
    if (!missing.empty()) {
        refuse(missing);
    }
    record.write();
    for (const std::string& module : wanted) {
        // By default dummy makes a netdev as it loads.
        run_required(module == "dummy" ? Names{"modprobe", module, "numdummies=0"}
                                       : Names{"modprobe", module});
    }
}

void unload_modules(const UpRecord& record) {
    // Devices that were added since `softib up` may rely on any of the modules.
    if (std::ranges::count(record.modules, "softib") != 0 && has_objects("softib")) {
        return;
    }
    for (const std::string& module : Names(record.modules.rbegin(), record.modules.rend())) {
        const bool makes_netdevs = module == "ib_ipoib" || module == "dummy" || module == "macvlan";
        if (!makes_netdevs || !has_objects(module)) {
            // The kernel refuses if a program or another module uses it.
            syscall(SYS_delete_module, module.c_str(), O_NONBLOCK);
        }
    }
}

}  // namespace softib
