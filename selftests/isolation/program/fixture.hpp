// SPDX-License-Identifier: GPL-2.0
// The fixture of every test here, and a connection of the rogue's own.
#pragma once

#include "isolation/common.hpp"
#include "other_user.hpp"
#include "support/verbs/mapping.hpp"

namespace softib::test {

constexpr size_t kPage = 4096;
constexpr size_t kLockedLimit = 2 << 20;

inline int64_t locked_bytes() {
    return bytes_listed("/proc/self/status", "VmPin:");
}

// Sets the soft limit on locked memory.
void limit_locked_memory(size_t bytes);

// The rings that this process has mapped.
using Rings = std::vector<std::span<uint8_t>>;
Rings mapped_rings();

// Each test opens the device afresh, must leave the neighbour unharmed, and gets its locked memory
// back.
class Program : public testing::Test {
public:
    static inline OtherUser* other_user;
    static inline uint64_t kernel_address;

    ~Program() override;

protected:
    Program() { use_device(device_); }
    void TearDown() override;

    static const OtherUser::Identifiers& theirs() { return other_user->identifiers(); }
    static uint64_t their_address() { return theirs().endpoint.memory + Memory::kMargin; }

private:
    Device device_{options().local};
};

// Two connected endpoints, whose regions hold nothing but kOwn. So no transfer between them changes
// a byte, and any byte from elsewhere shows.
struct QpPair {
    static constexpr uint8_t kOwn = 0x5a;

    explicit QpPair(const Settings& settings);

    // From any state.
    void reconnect();
    // Where its region starts.
    static ibv_sge start_of(const Endpoint& end, uint32_t length) {
        return end.memory.sges({{Memory::kMargin, length}}).front();
    }
    // A sound request from near to far.
    Request request(ibv_wr_opcode opcode, uint32_t length) const;
    void verify_memory() const {
        near.memory.verify();
        far.memory.verify();
    }

    Endpoint near;
    Endpoint far;
};

}  // namespace softib::test
