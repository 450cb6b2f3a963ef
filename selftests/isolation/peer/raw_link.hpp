// SPDX-License-Identifier: GPL-2.0
// The remote end of a RoCE link or of a cable, implemented on a packet socket.
#pragma once

#include <deque>
#include <optional>

#include "support/protocol/frames.hpp"
#include "support/util/descriptor.hpp"
#include "support/verbs/device.hpp"

namespace softib::test {

// A packet socket with its own MAC address, for the frames of one EtherType.
class PacketSocket {
public:
    struct Frame {
        Mac source;
        Bytes bytes;
    };

    static constexpr Mac kBroadcast{0xff, 0xff, 0xff, 0xff, 0xff, 0xff};

    PacketSocket(const std::string& netdev, uint16_t type, uint8_t number);

    void send(const Mac& to, const Bytes& bytes) const { send_as(address_, to, bytes); }
    void send_as(const Mac& from, const Mac& to, const Bytes& bytes) const;
    // The next frame to this address, or to @to, unless none comes for @patience.
    std::optional<Frame> receive(std::chrono::milliseconds patience,
                                 const std::optional<Mac>& to = {}) const;

private:
    Mac address_;
    uint16_t type_;
    Descriptor socket_;
};

enum Opcode : uint8_t {
    kSendOnly = 0x04,
    kWriteFirst = 0x06,
    kWriteMiddle = 0x07,
    kWriteLast = 0x08,
    kWriteOnly = 0x0a,
    kReadRequest = 0x0c,
    kReadFirst = 0x0d,
    kReadMiddle = 0x0e,
    kReadLast = 0x0f,
    kReadOnly = 0x10,
    kAcknowledge = 0x11,
    kAtomicAcknowledge = 0x12,
    kFetchAdd = 0x14,
    kSendInvalidate = 0x17,
    kDatagram = 0x64,
};

enum Syndrome : uint8_t {
    kMostCredits = 0x1e,
    kRnrNak = 0x20,
    kNakSequence = 0x60,
    kNakInvalid = 0x61,
    kNakAccess = 0x62,
};

struct Packet {
    uint8_t opcode = kSendOnly;
    uint32_t qpn = 0;
    uint32_t psn = 0;
    // All that follows the BTH.
    Bytes body{};
    uint16_t pkey = 0xffff;
};

constexpr std::chrono::milliseconds kShortWait{100};

class RawLink {
public:
    virtual ~RawLink() = default;

    // The address of this end, for the port's QPs.
    virtual Address address() const = 0;
    virtual void send(const Packet& packet) = 0;
    // The next packet, unless the port is silent for @patience.
    virtual std::optional<Packet> receive(std::chrono::milliseconds patience) = 0;
};

// RoCE v2 over IPv4, from 10.79.0.2 to 10.79.0.1.
class RoceLink : public RawLink {
public:
    explicit RoceLink(const std::string& netdev) : raw_socket_(netdev, ETHERTYPE_IP, 2) {}

    Address address() const override;
    void send(const Packet& packet) override;
    std::optional<Packet> receive(std::chrono::milliseconds patience) override;

private:
    PacketSocket raw_socket_;
};

struct Hello {
    enum Flags : uint16_t { kCabled = 1, kTaken = 2, kSelfStart = 4 };

    uint64_t guid;
    uint32_t session;
    uint32_t to_session = 0;
    uint16_t flags = kSelfStart;
    bool is_switch = false;
    uint16_t your_lid = 0;

    Bytes frame() const;
};

// An HCA's end of a cable. It acknowledges frames that it has missed, so the port never
// retransmits.
class CableEnd : public RawLink {
public:
    // @number is the last byte of the MAC address, and the GUID. On a switch, packets go to
    // @target_lid. @blocks is the initial credit.
    CableEnd(const std::string& netdev, uint8_t number, uint16_t target_lid = 2,
             uint32_t blocks = 1 << 20);
    CableEnd(const CableEnd&) = delete;
    ~CableEnd() override;

    Address address() const override { return {{}, lid_}; }
    void send(const Packet& packet) override { send_data(encode(packet, 0)); }
    std::optional<Packet> receive(std::chrono::milliseconds patience) override;

    // Sends a goodbye frame, and returns once the link is up again.
    void retrain();
    Bytes encode(const Packet& packet, uint8_t lane) const;
    void send_data(const Bytes& packets);
    void skip_frame() { ++next_; }
    void send_status(const std::function<void(Bytes&)>& change);
    // Returns once the port has read all frames so far, or has said goodbye.
    void catch_up();

    bool is_up() const { return is_up_; }
    // How many data frames the port has sent beyond those acknowledged.
    uint32_t outstanding() const { return their_next_ - acknowledged_; }

    // The credit that this end's status frames grant, and whether they acknowledge data frames.
    uint32_t credit;
    bool acknowledges = true;

private:
    void train();
    bool try_training();
    // Handles one frame. Returns false if none arrives within @patience.
    bool receive_frame(std::chrono::milliseconds patience);
    void receive_status(const Bytes& frame);
    void receive_data(const Bytes& frame);

    PacketSocket raw_socket_;
    uint64_t guid_;
    uint16_t target_lid_;
    uint16_t lid_ = 0;
    Mac port_{};
    uint32_t session_ = 0;
    uint32_t token_ = 0;
    bool is_up_ = false;

    uint32_t serial_ = 0;
    uint32_t echoed_ = 0;
    uint32_t next_ = 0;
    uint32_t their_next_ = 0;
    uint32_t acknowledged_ = 0;
    uint32_t their_blocks_ = 0;
    Bytes partial_;
    std::deque<Packet> arrived_;
};

}  // namespace softib::test
