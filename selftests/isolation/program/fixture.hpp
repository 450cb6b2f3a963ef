// SPDX-License-Identifier: GPL-2.0
// The fixture of the misbehaving program's tests, and a pair of connected QPs that it owns.
#pragma once

#include <sys/resource.h>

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
void limit_locked_memory(rlim_t bytes);

// The rings that this process has mapped.
using Rings = std::vector<std::span<uint8_t>>;
Rings mapped_rings();

// Each test opens the device anew. Afterwards the other user's objects must be intact, and all
// locked memory must be uncharged.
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

// Two connected endpoints whose MRs are filled with kOwn. No transfer between them changes a byte,
// so any byte that comes from elsewhere is detected.
struct QpPair {
    static constexpr uint8_t kOwn = 0x5a;

    explicit QpPair(const Settings& settings);

    // Resets both QPs and takes them to RTS.
    void reconnect() const;
    // An SGE at the start of @end's MR.
    static ibv_sge start_of(const Endpoint& end, uint32_t length) {
        return end.memory.sges({{Memory::kMargin, length}}).front();
    }
    // A valid request from near to far.
    Request request(ibv_wr_opcode opcode, uint32_t length) const;
    void verify_memory() const {
        near.memory.verify();
        far.memory.verify();
    }

    Endpoint near;
    Endpoint far;
};

}  // namespace softib::test
