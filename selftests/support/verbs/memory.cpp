// SPDX-License-Identifier: GPL-2.0
// Generates and compares seeded data, and keeps the shadow copy of registered memory.
#include "support/verbs/memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace softib::test {
namespace {

constexpr size_t kGuard = 16;

void scatter(Bytes& to, const Layout& layout, std::span<const uint8_t> message) {
    for (const Piece& piece : layout) {
        const size_t length = std::min<size_t>(piece.length, message.size());
        std::copy_n(message.begin(), length, &to[piece.offset]);
        message = message.subspan(length);
    }
}

}  // namespace

Bytes pattern(uint64_t stream, size_t length) {
    auto next = generator(stream);
    Bytes bytes((length + 7) / 8 * 8);
    for (size_t at = 0; at < bytes.size(); at += 8) {
        const uint64_t word = next();
        std::memcpy(&bytes[at], &word, sizeof(word));
    }
    bytes.resize(length);
    return bytes;
}

void compare(std::span<const uint8_t> actual, std::span<const uint8_t> expected,
             const std::string& what) {
    if (actual.size() != expected.size()) {
        throw std::runtime_error(
            fmt::format("{}: {} bytes, not {}", what, actual.size(), expected.size()));
    }
    if (std::equal(actual.begin(), actual.end(), expected.begin())) {
        return;
    }
    const auto first = std::mismatch(actual.begin(), actual.end(), expected.begin());
    const auto last = std::mismatch(actual.rbegin(), actual.rend(), expected.rbegin());
    throw std::runtime_error(fmt::format("{}: wrong bytes from offset {} to {} (seed {})", what,
                                         first.first - actual.begin(),
                                         actual.rend() - last.first - 1, options().seed));
}

uint32_t total_length(const Layout& layout) {
    uint32_t total = 0;
    for (const Piece& piece : layout) {
        total += piece.length;
    }
    return total;
}

Memory::Memory(ibv_pd* domain, size_t size, uint64_t background, bool on_demand)
    : bytes_(pattern(background, size + 2 * kMargin)),
      shadow_(bytes_),
      region_(register_mr(domain, {kMargin, static_cast<uint32_t>(size)},
                          kAllAccess | (on_demand ? IBV_ACCESS_ON_DEMAND : 0))) {}

Region Memory::register_mr(ibv_pd* domain, Piece piece, unsigned access) {
    return Region(
        checked(ibv_reg_mr(domain, &bytes_[piece.offset], piece.length, access), "ibv_reg_mr"));
}

void Memory::register_anew() {
    checked(ibv_rereg_mr(region_.get(), IBV_REREG_MR_CHANGE_TRANSLATION, nullptr, region_->addr,
                         region_->length, 0),
            "ibv_rereg_mr");
}

std::vector<ibv_sge> Memory::sges(const Layout& layout) const {
    std::vector<ibv_sge> list;
    for (const Piece& piece : layout) {
        list.push_back({address(piece.offset), piece.length, region_->lkey});
    }
    return list;
}

Layout Memory::place(const Lengths& lengths, size_t alignment) {
    Layout layout;
    for (const uint32_t length : lengths) {
        // The guards vary in length, so that pieces start at every alignment.
        next_ += kGuard + pieces_++ % 13;
        next_ += -next_ % alignment;
        layout.push_back({next_, length});
        next_ += length;
    }
    if (next_ > end()) {
        throw std::length_error("the test's memory is too small for its messages");
    }
    return layout;
}

void Memory::store(const Layout& layout, std::span<const uint8_t> message) {
    scatter(bytes_, layout, message);
    expect(layout, message);
}

void Memory::expect(const Layout& layout, std::span<const uint8_t> message) {
    scatter(shadow_, layout, message);
}

Bytes Memory::accept(const Layout& layout, size_t length) {
    Bytes found;
    for (const Piece& piece : layout) {
        found.insert(found.end(), &bytes_[piece.offset], &bytes_[piece.offset + piece.length]);
    }
    found.resize(length);
    expect(layout, found);
    return found;
}

}  // namespace softib::test
