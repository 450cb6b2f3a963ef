// SPDX-License-Identifier: GPL-2.0
// Registered memory, with a shadow copy that says what every byte of it should be.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <span>
#include <vector>

#include "support/util/checks.hpp"
#include "support/util/pattern.hpp"

namespace softib::test {

constexpr unsigned kRemoteAccess =
    IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
constexpr unsigned kAllAccess = IBV_ACCESS_LOCAL_WRITE | kRemoteAccess;

using Region = Owned<ibv_mr, ibv_dereg_mr>;

// One contiguous part of a message. The offset counts from the start of the Memory.
struct Piece {
    size_t offset;
    uint32_t length;
};
using Layout = std::vector<Piece>;
using Lengths = std::vector<uint32_t>;

uint32_t total_length(const Layout& layout);

class Memory {
public:
    // The number of unregistered bytes at each end. It is odd, so that the MR is unaligned.
    static constexpr size_t kMargin = 509;

    // @background seeds the bytes that no message covers.
    Memory(ibv_pd* domain, size_t size, uint64_t background, bool on_demand = false);

    const ibv_mr& region() const { return *region_; }
    uint64_t address(size_t offset) const { return reinterpret_cast<uintptr_t>(&bytes_[offset]); }
    void* pointer(size_t offset) { return &bytes_[offset]; }
    size_t end() const { return bytes_.size() - kMargin; }
    // Registers another MR over @piece.
    Region register_mr(ibv_pd* domain, Piece piece, unsigned access);
    // Re-registers the MR over the same range. Its keys stay.
    void register_anew();
    std::vector<ibv_sge> sges(const Layout& layout) const;

    // Allocates pieces with guard bytes between them. Both sides get the same offsets.
    Layout place(const Lengths& lengths, size_t alignment = 1);
    void place_from_start() { next_ = kMargin; }

    // Writes @message to the memory and to the shadow copy.
    void store(const Layout& layout, std::span<const uint8_t> message);
    // Writes @message to the shadow copy only, because the device is expected to place it.
    void expect(const Layout& layout, std::span<const uint8_t> message);
    // Copies the first @length bytes to the shadow copy and returns them. This is for bytes whose
    // values the device may choose.
    Bytes accept(const Layout& layout, size_t length);
    // Throws unless every byte is as it should be.
    void verify() const { compare(bytes_, shadow_, "memory"); }

private:
    Bytes bytes_;
    Bytes shadow_;
    Region region_;
    size_t next_ = kMargin;
    unsigned pieces_ = 0;
};

}  // namespace softib::test
