// SPDX-License-Identifier: GPL-2.0
// libibumad's limits are constants that it does not export, so they are told from its release.
#include "topology/umad_limits.hpp"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>

#include "util/text.hpp"

namespace softib {

UmadLimits umad_limits_of(std::string_view file) {
    const auto parts = split(file, ".");
    const uint64_t release = parts.size() > 4 ? parse_number(parts[4]).value_or(0) : 0;
    if (release >= 64) {
        return {.devices = 128, .ports = 192};
    }
    return release >= 61 ? UmadLimits{.devices = 128} : UmadLimits{};
}

UmadLimits installed_umad_limits() {
    void* library = dlopen("libibumad.so.3", RTLD_LAZY);
    if (library == nullptr) {
        return {};
    }
    const link_map* map = nullptr;
    dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map));
    const std::string file = std::filesystem::canonical(map->l_name).filename();
    dlclose(library);
    return umad_limits_of(file);
}

}  // namespace softib
