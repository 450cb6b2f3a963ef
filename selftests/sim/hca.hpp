// SPDX-License-Identifier: GPL-2.0
// The module's HCA, with small stand-ins for the verbs layer and the provider.
#pragma once

#include <optional>

#include "cable_end.hpp"

namespace softib::sim {

constexpr uint32_t kAllAccess =
    IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_READ;

// An HCA with one port, on the engine of @host.
class Adapter {
    struct Core : softib_hca {
        Core(Node& host, uint64_t guid);
        ~Core() { softib_hca_destroy(this); }
        softib_hca_port port{};
    };

public:
    Adapter(Node& host, uint64_t guid) : host(host), core(host, guid) {}

    softib_port& port() { return core.port.port; }
    const softib_port& port() const { return core.port.port; }
    // The way from here to @other.
    softib_path path_to(const Adapter& other, uint8_t sl = 0, bool global = false) const;

    Node& host;
    Core core;
    softib_pd pd{};
};

// One that has an engine of its own, and a cable on a segment.
class Hca : public Node, public Adapter {
public:
    Hca(World& world, Segment& segment, uint64_t guid, const Tap* beside = nullptr);

    CableEnd end;
};

// A region of random bytes. Each page is an allocation of its own, so ASan sees a stray access.
class Memory : public Part {
public:
    static constexpr size_t kPage = 4096;

    // Beyond @distinct_pages, all but the last page are aliases of the first ones.
    Memory(World& world, Adapter& hca, uint64_t size, uint32_t access = kAllAccess,
           size_t distinct_pages = SIZE_MAX);
    ~Memory() override { deregister(); }

    void deregister();
    softib_sge sge(uint64_t offset, uint32_t length) const;
    Bytes read(uint64_t offset, size_t length) const;
    Bytes all() const { return read(0, region.length); }
    void write(uint64_t offset, std::span<const uint8_t> bytes);

    softib_region region{};

private:
    std::span<uint8_t> piece(uint64_t offset, size_t most) const;

    Adapter& hca_;
    std::vector<Bytes> storage_;
    std::vector<void*> pages_;
};

class Cq : public Part, public softib_cq {
public:
    explicit Cq(World& world, uint32_t entries = 1024);

    std::optional<softib_cqe> poll();
    // Runs the world until there is one.
    softib_cqe await(Time limit = 5 * kSecond);
    void arm(softib_cq_arm kind) { ring.header->arm |= kind; }

    // Runs as an event of its own.
    std::function<void()> on_notify;
    int notifications = 0;
    int overruns = 0;

private:
    World& world_;
    Bytes storage_;
};

class Ah : public Part, public softib_ah {
public:
    Ah(World& world, Adapter& hca, const softib_path& to);
    ~Ah() override { softib_ahs_remove(&hca_.core.ahs, this); }

private:
    Adapter& hca_;
};

struct Send {
    uint64_t id = 0;
    uint8_t opcode = SOFTIB_WR_SEND;
    uint8_t flags = SOFTIB_SEND_SIGNALED;
    std::vector<softib_sge> local = {};
    Bytes inline_data = {};
    softib_sge remote = {};
    uint32_t immediate = 0;
    std::optional<softib_wqe_ud> ud = {};
};

struct QpShape {
    ib_qp_type type = IB_QPT_RC;
    uint32_t entries = 64;
    uint32_t max_sge = 4;
    uint32_t max_inline = 64;
    uint32_t cq_entries = 1024;
    uint32_t first_index = 0;  // of both rings
};

struct Connection {
    ib_mtu mtu = IB_MTU_1024;
    uint8_t sl = 0;
    bool global = false;
    uint32_t psn = 0;
    uint8_t reads = 4;
    uint8_t timeout = 14;
    uint8_t retries = 7;
    uint8_t rnr_retries = 7;
    uint8_t rnr_timer = 12;
    int access = kAllAccess;
};

// It has a CQ for each queue, and rings a doorbell only when a ring asks for one.
class Qp : public Part, public softib_qp {
public:
    static constexpr uint32_t kQkey = 0x11223344;

    Qp(World& world, Adapter& hca, QpShape shape = {});
    ~Qp() override { softib_qp_destroy(this); }

    int modify(const ib_qp_attr& attributes, int mask, const softib_path& to = {});
    int enter(ib_qp_state next);
    // These take it from any state through Reset, up to RTR or RTS.
    void listen_to(const Qp& peer, const Connection& connection);
    void connect_to(const Qp& peer, const Connection& connection);
    void start_datagrams();

    // Both return the entry, which the module has yet to look at.
    softib_send_wqe& post(const Send& send);
    softib_recv_wqe& post_receive(uint64_t id, const std::vector<softib_sge>& list = {});
    static bool has_room(const softib_ring& ring);

    Adapter& node;
    Cq send_cq;
    Cq recv_cq;
    std::vector<ib_event_type> events;
    int doorbells = 0;

private:
    void require(int error);
    template <typename Entry>
    Entry& push(softib_ring& ring, const Entry& entry, std::span<const std::byte> tail);

    Bytes send_storage_;
    Bytes recv_storage_;
};

void connect(Qp& a, Qp& b, const Connection& connection = {});

}  // namespace softib::sim
