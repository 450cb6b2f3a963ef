// SPDX-License-Identifier: GPL-2.0
// A stand-in for the module's side of a ring, for tests without a device.
#pragma once

#include <unistd.h>

#include <cstring>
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

    // Returns a command that resizes `old` to this ring, as the module would. It fails the step
    // `refused`.
    auto resize_from(ModuleRing& old, int refused = -1) {
        return [this, &old, refused](softib_resize_req request, softib_resize_resp& offer) {
            if (static_cast<int>(request.step) == refused) {
                return EINVAL;
            }
            if (request.step == SOFTIB_RESIZE_OFFER) {
                offer.ring = info;
                return 0;
            }
            for (std::uint32_t index = old.consumer(); index != old.producer(); ++index) {
                std::memcpy(&at<char>(index), &old.at<char>(index), info.stride);
            }
            producer() = old.producer().load();
            consumer() = old.consumer().load();
            old.flags() = SOFTIB_RING_DEAD;
            return 0;
        };
    }

    const int fd;
    const softib_ring_info info;
};

}  // namespace softib::test
