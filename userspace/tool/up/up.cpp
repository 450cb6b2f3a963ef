// SPDX-License-Identifier: GPL-2.0
// The order of the steps of `softib up` and `softib down`.
#include "up/up.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "cluster/enter.hpp"
#include "cluster/system.hpp"
#include "up/modules.hpp"
#include "util/blocked_signals.hpp"
#include "util/device_files.hpp"
#include "util/files.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

const LinkLayer& layer_of(const UpRecord& record) {
    return record.roce ? roce_layer : infiniband_layer;
}

void require_root(std::string_view command) {
    if (geteuid() != 0) {
        throw Error("'softib {}' needs root", command);
    }
}

// The kernel makes these files only in devtmpfs, and a container's /dev is a tmpfs.
void create_device_files(UpRecord& record) {
    const auto is_missing = [&](const std::string& path) {
        if (exists(path)) {
            return false;
        }
        if (std::ranges::count(record.files, path) == 0) {
            record.files.push_back(path);
            record.write();
        }
        return true;
    };
    if (is_missing(device_directory)) {
        check_call(mkdir(device_directory, 0), "create {}", device_directory);
        check_call(chmod(device_directory, 0755), "change the mode of {}", device_directory);
    }
    std::vector<std::string> parents;
    for (const UpRecord::Device& device : record.devices) {
        parents.push_back(parent_of(device.name));
    }
    for (const DeviceFile& file : device_files_of(parents)) {
        if (is_missing(file.path)) {
            file.create();
        }
    }
}

// Without devices in the record, a fabric or netdev of the same name is someone else's.
void remove_devices(UpRecord& record) {
    if (!record.devices.empty()) {
        layer_of(record).remove(record);
    }
    for (; !record.files.empty(); record.files.pop_back()) {
        std::remove(record.files.back().c_str());
    }
    record.devices.clear();
    record.write();
}

void undo(UpRecord& record) {
    remove_devices(record);
    unload_modules(record);
    UpRecord::remove();
}

UpResult configure(const UpRequest& request, UpRecord& record) {
    create_device_files(record);
    return {record.subnet, layer_of(record).configure(request, record)};
}

// `record` may be that of an earlier run, whose modules are still to be unloaded in the end.
UpResult create(UpRequest& request, UpRecord& record) {
    try {
        remove_devices(record);
        record.arguments = request.arguments;
        record.roce = request.roce;
        load_modules(record);
        const auto devices = layer_of(record).plan(request);
        record.subnet =
            choose_ip_subnet(request.subnet, devices.size(),
                             run_required({"ip", "-4", "route", "show", "table", "all"}));
        record.devices = devices;
        record.write();
        require_uninterrupted();
        layer_of(record).create(request, record);
        UpResult result = configure(request, record);
        require_uninterrupted();
        return result;
    } catch (const std::exception&) {
        try {
            undo(record);
        } catch (const Error& error) {
            report(fmt::format("cannot undo all of it: {}", error.what()));
        }
        throw;
    }
}

}  // namespace

std::vector<std::string> free_device_names(size_t count, const std::set<std::string>& taken) {
    std::vector<std::string> names;
    for (size_t number = 0; names.size() < count; number++) {
        if (const std::string name = fmt::format("softib{}", number); !taken.contains(name)) {
            names.push_back(name);
        }
    }
    return names;
}

UpResult set_up(UpRequest request) {
    require_root("up");
    std::optional<BlockedSignals> blocked;  // a signal ends the tool only after the lock has gone
    const UpLock lock;
    blocked.emplace();
    UpRecord record = UpRecord::read().value_or(UpRecord());
    const size_t present = record.devices.empty() ? 0 : layer_of(record).count(record);
    if (present != 0 && record.arguments != request.arguments) {
        throw Error("'softib up {}' is in effect; run 'softib down' first", record.arguments);
    }
    if (present == 0 || present < record.devices.size()) {
        return create(request, record);
    }
    load_modules(record);
    return configure(request, record);
}

void tear_down() {
    require_root("down");
    std::optional<BlockedSignals> blocked;
    const UpLock lock;
    blocked.emplace();
    if (auto record = UpRecord::read()) {
        undo(*record);
    }
}

}  // namespace softib
