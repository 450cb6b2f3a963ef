// SPDX-License-Identifier: GPL-2.0
// The state of the host that doctor collects without the module's netlink family.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace softib {

// Enough for perftest and the smaller MPI jobs.
constexpr uint64_t recommended_locked_bytes = 64 << 20;

struct ModuleInfo {
    std::string kernel = {};
    std::string file = {};  // the file that modprobe would load; empty if there is none
    bool loaded = false;
    bool differs = false;  // the loaded module is not that file
    bool too_old = false;  // the loaded module lacks commands that this tool sends
};

struct DeviceInfo {
    std::string name;
    std::string file = {};  // its uverbs file in /dev; empty without ib_uverbs
    int file_error = 0;     // the errno of access() on that file
    bool listed = false;    // ibv_get_device_list() returns it
    int open_error = 0;
};

struct ProviderInfo {
    std::string library_error = {};  // why libibverbs cannot be loaded
    std::string driver_directory = {};
    bool registered = false;
    std::string file = {};  // the provider's path that libibverbs looks for
    bool present = false;
    std::string other_file = {};  // a provider for another ABI
    std::string load_error = {};
    std::string error_text = {};  // what libibverbs and the provider printed
    std::vector<DeviceInfo> devices = {};
};

struct Host {
    ModuleInfo module = {};
    ProviderInfo provider = {};
    // RLIMIT_MEMLOCK, if it keeps this process from locking recommended_locked_bytes.
    std::optional<uint64_t> low_lock_limit = {};
    std::set<std::string> netdevs_down = {};
    // By NODE/N, an IPoIB interface on that port that is up.
    std::map<std::string, std::string> ipoib = {};
};

// These do not load the module. The caller sets `too_old`, which takes a netlink request to find.
ProviderInfo inspect_provider(const std::vector<std::string>& devices);
Host inspect_host(const std::vector<std::string>& devices);

}  // namespace softib
