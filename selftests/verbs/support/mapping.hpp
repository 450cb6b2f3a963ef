// SPDX-License-Identifier: GPL-2.0
#pragma once

#include <sys/mman.h>

#include "support/device.hpp"
#include "support/memory.hpp"

namespace softib::test {

// Registered pages without a shadow copy, for very large messages.
class Mapping {
public:
    Mapping(size_t size, unsigned access) : pages_(map(size), Unmapper{size}) {
        region_.reset(
            checked(ibv_reg_mr(device().domain(), pages_.get(), size, access), "ibv_reg_mr"));
    }

    const ibv_mr& region() const { return *region_; }
    std::span<uint8_t> bytes() const { return {pages_.get(), region_->length}; }
    ibv_sge sge(size_t offset, uint32_t length) const {
        return {reinterpret_cast<uintptr_t>(pages_.get() + offset), length, region_->lkey};
    }

private:
    struct Unmapper {
        size_t size;
        void operator()(uint8_t* pages) const { munmap(pages, size); }
    };

    static uint8_t* map(size_t size) {
        void* pages =
            mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        check(pages == MAP_FAILED ? errno : 0, "mmap");
        return static_cast<uint8_t*>(pages);
    }

    std::unique_ptr<uint8_t, Unmapper> pages_;
    Region region_;
};

}  // namespace softib::test
