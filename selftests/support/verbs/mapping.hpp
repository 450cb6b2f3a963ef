// SPDX-License-Identifier: GPL-2.0
// Anonymous mappings, unregistered (Pages) or registered as an MR (Mapping).
#pragma once

#include <sys/mman.h>

#include "support/verbs/device.hpp"
#include "support/verbs/memory.hpp"

namespace softib::test {

// Private, zero-filled pages.
class Pages {
public:
    explicit Pages(size_t size, int flags = 0)
        : start_(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags,
                      -1, 0)),
          size_(size) {
        check(start_ == MAP_FAILED ? errno : 0, "mmap");
    }
    Pages(const Pages&) = delete;
    ~Pages() { munmap(start_, size_); }

    std::span<uint8_t> bytes() const { return {static_cast<uint8_t*>(start_), size_}; }

private:
    void* start_;
    size_t size_;
};

// Registered pages without a shadow copy, for very large messages.
class Mapping : public Pages {
public:
    Mapping(size_t size, unsigned access, int flags = 0)
        : Pages(size, flags),
          region_(
              checked(ibv_reg_mr(device().domain(), bytes().data(), size, access), "ibv_reg_mr")) {}

    const ibv_mr& region() const { return *region_; }
    ibv_sge sge(size_t offset, uint32_t length) const {
        return {reinterpret_cast<uintptr_t>(&bytes()[offset]), length, region_->lkey};
    }

private:
    Region region_;
};

}  // namespace softib::test
