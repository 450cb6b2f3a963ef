// SPDX-License-Identifier: GPL-2.0
// Checks the module, the provider and the limit on locked memory.
#include <algorithm>
#include <cerrno>
#include <cstring>

#include "doctor/checks.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

constexpr const char* install = "make && make install";
constexpr const char* update = "git pull && make && make install";
constexpr const char* reload = "rmmod softib && modprobe softib";

void check_module(const ModuleInfo& module, Findings& findings) {
    if (module.file.empty() && !module.loaded) {
        findings.add({"module_missing",
                      {},
                      fmt::format("No softib module is installed for Linux {}.", module.kernel),
                      install});
    } else if (!module.loaded) {
        findings.add({"module_not_loaded",
                      {},
                      "The softib module is installed, but not loaded.",
                      "modprobe softib"});
    } else if (module.differs) {
        findings.add({"module_mismatch",
                      {},
                      fmt::format("The loaded module is not {}. Reloading removes every device.",
                                  module.file),
                      reload});
    } else if (module.too_old) {
        findings.add({"module_mismatch",
                      {},
                      "The module is older than this tool, so the fabric cannot be checked.",
                      fmt::format("{} && {}", install, reload)});
    }
}

// Returns whether libibverbs can find and load the provider.
bool check_provider(const ProviderInfo& provider, Findings& findings) {
    Problem problem{"provider_missing", {}, "", install};
    if (!provider.library_error.empty()) {
        problem.text = fmt::format("libibverbs cannot be loaded: {}.", provider.library_error);
        problem.command = "apt-get install libibverbs1";
    } else if (!provider.present && provider.other_file.empty()) {
        problem.text = fmt::format("There is no {}.", provider.file);
    } else if (!provider.present) {
        problem.kind = "provider_mismatch";
        problem.text = fmt::format(
            "The provider does not serve this release of libibverbs, which looks for {}.",
            provider.file);
        problem.command = update;
    } else if (!provider.load_error.empty()) {
        problem.kind = "provider_mismatch";
        problem.text = fmt::format("The provider cannot be loaded: {}", provider.load_error);
    } else if (!provider.registered) {
        problem.kind = "provider_not_registered";
        problem.text = fmt::format("No file in {} names the provider.", provider.driver_directory);
        problem.command =
            "echo 'driver softib' >" + shell_word(provider.driver_directory + "/softib.driver");
    } else {
        return true;
    }
    findings.add(std::move(problem));
    return false;
}

void check_device(const DeviceInfo& device, const std::string& error_text, Findings& findings) {
    Problem problem{"device_unusable", {device.name}, "", ""};
    if (device.file.empty()) {
        problem.text = "Programs reach a device through ib_uverbs, which is not loaded.";
        problem.command = "modprobe ib_uverbs";
    } else if (device.file_error == ENOENT) {
        problem.text = "Its file in /dev/infiniband is missing. A container must be given it.";
        problem.command = "udevadm trigger --action=add --subsystem-match=infiniband_verbs";
    } else if (device.file_error != 0) {
        problem.text = fmt::format("This user cannot use its file in /dev/infiniband: {}.",
                                   std::strerror(device.file_error));
        problem.command = "chmod a+rw /dev/infiniband/uverbs*";
    } else if (!device.listed) {
        problem.kind = "provider_mismatch";
        problem.text = "The provider does not take this device. " + error_text;
        problem.command = install;
    } else if (device.open_error == EPROTO || device.open_error == EPROTONOSUPPORT) {
        problem.kind = "provider_mismatch";
        problem.text = "The provider and the module speak different ABIs. " + error_text;
        problem.command = fmt::format("{} && {}", install, reload);
    } else if (device.open_error == ELIBBAD) {
        problem.kind = "provider_mismatch";
        problem.text = "The provider does not serve this release of libibverbs. " + error_text;
        problem.command = update;
    } else if (device.open_error != 0) {
        problem.text = fmt::format(
            "The provider cannot open it: {}. Look at the limits of this process, such as its "
            "cgroup's rdma.max and its right to devices.",
            std::strerror(device.open_error));
        problem.command = "cat /proc/self/cgroup /proc/self/limits";
    } else {
        return;
    }
    problem.text.erase(problem.text.find_last_not_of(' ') + 1);
    findings.add(std::move(problem));
}

}  // namespace

void check_installation(const Host& host, Findings& findings) {
    check_module(host.module, findings);

    // If libibverbs lists a device, the provider works, and its location need not be checked.
    const ProviderInfo& provider = host.provider;
    if (std::ranges::any_of(provider.devices, &DeviceInfo::listed) ||
        check_provider(provider, findings)) {
        for (const DeviceInfo& device : provider.devices) {
            check_device(device, provider.error_text, findings);
        }
    }
    if (host.low_lock_limit) {
        findings.add({"locked_memory",
                      {},
                      fmt::format("Regions and queues may lock only {} KiB. To keep a higher "
                                  "limit, set memlock in /etc/security/limits.conf.",
                                  *host.low_lock_limit >> 10),
                      "sudo prlimit --pid $$ --memlock=unlimited"});
    }
}

}  // namespace softib
