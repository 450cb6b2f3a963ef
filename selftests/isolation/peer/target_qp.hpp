// SPDX-License-Identifier: GPL-2.0
// What a rogue peer works against, and the bounds that the machine must keep meanwhile.
#pragma once

#include "isolation/common.hpp"
#include "raw_link.hpp"
#include "support/pair/endpoint.hpp"

namespace softib::test {

// The rogue's ends of the veth pairs, as rogues.sh names them.
constexpr auto kToHcas = "sibpeer0";
constexpr auto kToSwitch = "sibpeer1";
constexpr uint32_t kMtuBytes = 256;

// The device of this thread from here on.
struct CurrentDevice : Device {
    explicit CurrentDevice(const PortConfig& port_config) : Device(port_config) {
        use_device(*this);
    }
};

// Integers with their widths, and then @payload.
Bytes fields(std::initializer_list<std::pair<uint64_t, size_t>> integers,
             const Bytes& payload = {});

// A QP of the port, connected to the rogue. It never times out.
class TargetQp : public Endpoint {
public:
    static constexpr uint32_t kSize = 8 << 10;

    explicit TargetQp(RawLink& link, ibv_qp_type type = IBV_QPT_RC);

    // From any state. It takes new PSNs and a new QP number for the rogue, so no old packet counts.
    void reconnect();
    uint64_t start() const { return memory.address(Memory::kMargin); }
    uint32_t key() const { return memory.region().rkey; }
    uint32_t expected_psn() const { return expected_psn_; }

    // A packet for it, @ahead of the PSN that it expects.
    Packet packet(uint8_t opcode, const Bytes& body, uint32_t ahead = 0) const;
    // The next packet from it with @psn, but for sequence NAKs. @unheard, if any, is sent first
    // and after each silence.
    Packet await_packet(uint32_t psn, const std::optional<Packet>& request = {});
    // Throws unless a sound WRITE and READ work, and all other memory is as it was.
    void expect_working();

private:
    RawLink& link_;
    uint32_t expected_psn_ = 0;
};

}  // namespace softib::test
