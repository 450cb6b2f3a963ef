// SPDX-License-Identifier: GPL-2.0
// What doctor learns of this machine by other ways than the module's netlink family.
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
    std::string file = {};  // that modprobe would load; empty if there is none
    bool loaded = false;
    bool differs = false;  // the loaded module is not that file
    bool too_old = false;  // it lacks commands of this tool
};

struct DeviceInfo {
    std::string name;
    std::string file = {};  // under /dev; empty without ib_uverbs
    int file_error = 0;     // the errno of using that file
    bool listed = false;    // by libibverbs
    int open_error = 0;
};

struct ProviderInfo {
    std::string library_error = {};  // why libibverbs cannot be loaded
    std::string driver_directory = {};
    bool registered = false;
    std::string file = {};  // that libibverbs looks for
    bool present = false;
    std::string other_file = {};  // a provider for another ABI
    std::string load_error = {};
    std::string error_text = {};  // what libibverbs and the provider printed
    std::vector<DeviceInfo> devices = {};
};

struct Host {
    ModuleInfo module = {};
    ProviderInfo provider = {};
    std::optional<uint64_t> low_lock_limit = {};  // if it keeps this process from locking amply
    std::set<std::string> netdevs_down = {};
    std::map<std::string, std::string> ipoib = {};  // for a NODE/N, an interface on it that is up
};

// These load no module, so `too_old` is left to whoever asks it something.
ProviderInfo inspect_provider(const std::vector<std::string>& devices);
Host inspect_host(const std::vector<std::string>& devices);

}  // namespace softib
