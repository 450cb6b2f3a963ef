// SPDX-License-Identifier: GPL-2.0
// Inspects the installed module, the limit on locked memory, and the host's netdevs.
#include "doctor/host.hpp"

#include <ifaddrs.h>
#include <net/if.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include <array>

#include <fmt/core.h>

#include "module/module.hpp"
#include "util/files.hpp"
#include "util/subprocess.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

std::string installed_module(const std::string& kernel) {
    const std::string directory = "/lib/modules/" + kernel + "/";
    const std::string index = contents_of(directory + "modules.dep");
    for (const std::string_view line : split(index, "\n")) {
        const std::string_view path = line.substr(0, line.find(':'));
        if (path.substr(path.rfind('/') + 1).starts_with("softib.ko")) {
            const std::string file = (path.starts_with('/') ? "" : directory) + std::string(path);
            return exists(file) ? file : "";
        }
    }
    return "";
}

// Compares the GNU build IDs, which stripping and signing do not change. Returns false if either
// cannot be read.
bool differs_from_loaded(const std::string& file) {
    const std::string note = contents_of("/sys/module/softib/notes/.note.gnu.build-id");
    const auto lacks_note = [&](const std::string& image) {
        return !image.empty() && image.find(note) == std::string::npos;
    };
    // Distributions compress what DKMS builds.
    constexpr std::array<std::pair<const char*, const char*>, 3> decompressors{
        {{".xz", "xz"}, {".zst", "zstd"}, {".gz", "gzip"}}};
    for (const auto& [suffix, program] : decompressors) {
        if (file.ends_with(suffix)) {
            const auto result = run_program({program, "-dc", file});
            return result && result->succeeded && lacks_note(result->output);
        }
    }
    // Try the first MiB first: the note is near the start, and megabytes of debug information may
    // follow.
    return lacks_note(contents_of(file, 1 << 20)) && lacks_note(contents_of(file));
}

// Calls mlock2() to find out whether CAP_IPC_LOCK lifts the limit. In a user namespace it does not.
std::optional<uint64_t> low_lock_limit() {
    rlimit limit{};
    if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur >= recommended_locked_bytes) {
        return std::nullopt;
    }
    void* area =
        mmap(nullptr, recommended_locked_bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED) {
        return limit.rlim_cur;
    }
    const bool locked = mlock2(area, recommended_locked_bytes, MLOCK_ONFAULT) == 0;
    munmap(area, recommended_locked_bytes);
    return locked ? std::nullopt : std::optional<uint64_t>(limit.rlim_cur);
}

// Uses getifaddrs(), because the mounted sysfs may be that of another network namespace.
std::set<std::string> netdevs_down() {
    std::set<std::string> names;
    ifaddrs* list = nullptr;
    if (getifaddrs(&list) == 0) {
        for (const ifaddrs* entry = list; entry; entry = entry->ifa_next) {
            if ((entry->ifa_flags & IFF_UP) == 0) {
                names.emplace(entry->ifa_name);
            }
        }
        freeifaddrs(list);
    }
    return names;
}

void find_ipoib(const std::string& device, std::map<std::string, std::string>& found) {
    const std::string directory = "/sys/class/infiniband/" + device + "/device/net";
    for (const std::string& name : entries_of(directory)) {
        const auto number = [&](const char* file) {
            return parse_number(first_line_of(fmt::format("{}/{}/{}", directory, name, file)));
        };
        if (number("pkey") && (number("flags").value_or(0) & IFF_UP) != 0) {
            found.emplace(fmt::format("{}/{}", device, number("dev_port").value_or(0) + 1), name);
        }
    }
}

ModuleInfo inspect_module() {
    utsname system{};
    uname(&system);
    ModuleInfo info{.kernel = system.release,
                    .file = installed_module(system.release),
                    .loaded = Module::is_loaded()};
    info.differs = info.loaded && differs_from_loaded(info.file);
    return info;
}

}  // namespace

Host inspect_host(const std::vector<std::string>& devices) {
    Host host{.module = inspect_module(),
              .provider = inspect_provider(devices),
              .low_lock_limit = low_lock_limit(),
              .netdevs_down = netdevs_down()};
    for (const std::string& device : devices) {
        find_ipoib(device, host.ipoib);
    }
    return host;
}

}  // namespace softib
