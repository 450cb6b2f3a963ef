// SPDX-License-Identifier: GPL-2.0
// The state of a port's VLs, and its SL-to-VL tables. Both are stored compactly, because a snapshot
// of a large fabric spends most of its time on touching new memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace softib {

constexpr unsigned data_lanes = 15;
constexpr unsigned service_levels = 16;
constexpr unsigned block_bytes = 64;

// The state of one VL, as softib.yaml describes it. Amounts are in blocks of `block_bytes`.
struct Lane {
    bool weighted = true;
    bool waiting = false;
    bool credited = true;
    uint32_t credits = 0;
    uint32_t sent = 0;
    uint32_t received = 0;
    uint32_t held = 0;

    bool operator==(const Lane&) const = default;
};

// The operational data VLs of a port. The VLs above the highest one in use are usually all alike,
// and are stored once.
class Lanes {
public:
    Lanes() = default;
    explicit Lanes(std::span<const Lane> lanes) : size_(lanes.size()) {
        if (!lanes.empty()) {
            highest_ = lanes.back();
        }
        while (!lanes.empty() && lanes.back() == highest_) {
            lanes = lanes.first(lanes.size() - 1);
        }
        lower_.assign(lanes.begin(), lanes.end());
    }

    size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    const Lane& operator[](size_t vl) const { return vl < lower_.size() ? lower_[vl] : highest_; }

private:
    std::vector<Lane> lower_;
    Lane highest_;
    unsigned size_ = 0;
};

// The VL of each SL, in one or more tables of `service_levels` entries. Copies share the tables.
class Sl2Vl {
public:
    Sl2Vl() = default;
    explicit Sl2Vl(std::span<const uint8_t> vls)
        : vls_(std::make_shared<const std::vector<uint8_t>>(vls.begin(), vls.end())) {}

    std::span<const uint8_t> entries() const { return vls_ ? *vls_ : std::span<const uint8_t>(); }
    size_t size() const { return entries().size(); }
    bool empty() const { return entries().empty(); }
    uint8_t operator[](size_t index) const { return entries()[index]; }

    bool operator==(const Sl2Vl& other) const {
        return vls_ == other.vls_ || std::ranges::equal(entries(), other.entries());
    }

private:
    std::shared_ptr<const std::vector<uint8_t>> vls_;
};

}  // namespace softib
