// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <unistd.h>

#include <system_error>

#include "rings/ring.hpp"

namespace softib::test {

// Close enough to 2^32 that every test carries its indices across it.
inline constexpr std::uint32_t kFirstIndex = 0xfffffffe;

// The module's end of a ring, in a file that the code under test maps as it would a device.
class ModuleRing : public Ring {
public:
    ModuleRing(std::uint32_t entries, std::uint32_t stride)
        : fd(memfd_create("ring", MFD_CLOEXEC)),
          info{0, sizeof(softib_ring_header) + std::uint64_t{entries} * stride, entries, stride} {
        if (ftruncate(fd, static_cast<off_t>(info.mmap_size)) != 0 || map(fd, info, 0) != 0) {
            throw std::system_error(errno, std::generic_category(), "making a ring");
        }
        producer() = kFirstIndex;
        consumer() = kFirstIndex;
    }
    ~ModuleRing() { close(fd); }

    std::uint32_t pending() const { return producer() - consumer(); }

    const int fd;
    const softib_ring_info info;
};

}  // namespace softib::test
