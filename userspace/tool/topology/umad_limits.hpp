// SPDX-License-Identifier: GPL-2.0
// How many RDMA devices opensm and the diagnostics can use, which depends on libibumad's release.
#pragma once

#include <cstddef>
#include <string_view>

namespace softib {

struct UmadLimits {
    size_t devices = 32;  // UMAD_MAX_DEVICES: it looks at this many names
    size_t ports = 64;    // UMAD_MAX_PORTS: it opens only umad files with a lower number

    bool operator==(const UmadLimits&) const = default;
};

// `file` is the library's full name, such as libibumad.so.3.2.44.0 in rdma-core 44. A name that
// tells no release gives the lowest limits.
UmadLimits umad_limits_of(std::string_view file);

// The limits of the libibumad that the dynamic linker finds, or the lowest if it finds none.
UmadLimits installed_umad_limits();

}  // namespace softib
