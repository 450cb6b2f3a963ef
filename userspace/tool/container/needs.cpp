// SPDX-License-Identifier: GPL-2.0
// Finds the provider's files and the device files on the host.
#include "container/needs.hpp"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <set>

#include "cluster/enter.hpp"
#include "util/device_files.hpp"
#include "util/error.hpp"
#include "util/files.hpp"

namespace softib {
namespace {

namespace fs = std::filesystem;

// libibverbs appends "-rdmavN.so" to a path in RDMAV_DRIVERS, with its own ABI number as N.
constexpr const char* container_directory = "/opt/softib";
constexpr const char* driver_name = "libsoftib";
constexpr const char* library_name = "libsoftibdv.so.1";

// The dynamic linker searches /usr/lib or /usr/lib64 even if its cache does not list the library.
// The host's own path covers a copy that an image has installed from the same package.
std::set<fs::path> library_targets(const fs::path& library) {
    std::set<fs::path> targets{fs::path("/usr/lib") / library_name,
                               fs::path("/usr/lib64") / library_name};
    if (library.string().starts_with("/usr/lib")) {
        targets.insert(library);
    }
    return targets;
}

std::vector<std::string> files_named(const std::vector<DeviceFile>& files, std::string_view start) {
    std::vector<std::string> paths;
    for (const DeviceFile& file : files) {
        if (fs::path(file.path).filename().string().starts_with(start)) {
            if (!exists(file.path)) {
                throw Error("the device file {} is missing", file.path);
            }
            paths.push_back(file.path);
        }
    }
    std::ranges::sort(paths);
    return paths;
}

}  // namespace

// Every name is a mount of the same file. The dynamic linker knows a file by its inode, and so
// loads one copy for libibverbs and for a program that is linked with libsoftibdv.
void add_provider(ContainerNeeds& needs, const std::string& directory) {
    std::vector<std::string> names = entries_of(directory);
    std::ranges::sort(names);
    std::optional<fs::path> library;
    for (const std::string& name : names) {
        const fs::path path = fs::path(directory) / name;
        if (name.starts_with(fmt::format("{}-rdmav", driver_name)) && name.ends_with(".so") &&
            exists(path)) {
            library = fs::canonical(path);
            needs.mounts.push_back({*library, fs::path(container_directory) / name});
        }
    }
    if (!library) {
        throw Error("softib's provider is not installed in {}", directory);
    }
    for (const fs::path& target : library_targets(*library)) {
        needs.mounts.push_back({*library, target});
    }
    needs.variable = fmt::format("RDMAV_DRIVERS={}/{}", container_directory, driver_name);
}

void add_device(ContainerNeeds& needs, const std::string& name, bool mad) {
    const std::vector<DeviceFile> all = device_files_of({parent_of(name)});
    std::vector<std::string> files = files_named(all, "uverbs");
    if (files.empty()) {
        throw Error("{} has no uverbs file; run 'modprobe ib_uverbs'", name);
    }
    if (mad) {
        if (!exists("/sys/class/infiniband_mad")) {
            throw Error("{} has no umad file; run 'modprobe ib_umad'", name);
        }
        for (const char* kind : {"umad", "issm"}) {
            std::ranges::copy(files_named(all, kind), std::back_inserter(files));
        }
    }
    needs.devices.push_back({name, std::move(files)});
}

void add_rdma_cm(ContainerNeeds& needs) {
    needs.common_files = files_named(device_files_of({}), "rdma_cm");
    if (needs.common_files.empty()) {
        throw Error("rdma_cm has no device file; run 'modprobe rdma_ucm', or give 'rdma-cm off'");
    }
}

}  // namespace softib
