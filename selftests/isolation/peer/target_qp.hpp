// SPDX-License-Identifier: GPL-2.0
// A QP on the device under test, to which the misbehaving peer sends hand-built packets.
#pragma once

#include "isolation/common.hpp"
#include "raw_link.hpp"
#include "support/pair/endpoint.hpp"

namespace softib::test {

// The peer's ends of the veth pairs, as rogues.sh names them.
constexpr auto kToHcas = "sibpeer0";
constexpr auto kToSwitch = "sibpeer1";
constexpr uint32_t kMtuBytes = 256;

// Opens a device and makes it the calling thread's.
struct CurrentDevice : Device {
    explicit CurrentDevice(const PortConfig& port_config) : Device(port_config) {
        use_device(*this);
    }
};

// Serializes big-endian integers, each given as a value and a width in bytes, and then @payload.
Bytes fields(std::initializer_list<std::pair<uint64_t, size_t>> integers,
             const Bytes& payload = {});

// A QP that is connected to the misbehaving peer. It has no ACK timeout.
class TargetQp : public Endpoint {
public:
    static constexpr uint32_t kSize = 8 << 10;

    explicit TargetQp(RawLink& link, ibv_qp_type type = IBV_QPT_RC);

    // Resets the QP and connects it with a new PSN and peer QPN, so that old packets are ignored.
    void reconnect();
    uint64_t start() const { return memory.address(Memory::kMargin); }
    uint32_t key() const { return memory.region().rkey; }
    uint32_t expected_psn() const { return expected_psn_; }

    // A packet for this QP, whose PSN is @ahead of the expected PSN.
    Packet packet(uint8_t opcode, const Bytes& body, uint32_t ahead = 0) const;
    // Returns this QP's next packet with @psn, skipping PSN sequence error NAKs. If there is a
    // @request, it is sent first and again after each timeout.
    Packet await_packet(uint32_t psn, const std::optional<Packet>& request = {});
    // Throws unless a valid WRITE and READ succeed, and all other memory is unchanged.
    void expect_working();

private:
    RawLink& link_;
    uint32_t expected_psn_ = 0;
};

}  // namespace softib::test
