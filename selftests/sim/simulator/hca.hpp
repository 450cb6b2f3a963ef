// SPDX-License-Identifier: GPL-2.0
// The module's HCA and its verbs objects, with minimal substitutes for the verbs layer and the
// provider.
#pragma once

#include <optional>

#include "cable_end.hpp"
#include "pager.hpp"

namespace softib::sim {

constexpr uint32_t kAllAccess =
    IB_ACCESS_LOCAL_WRITE | SOFTIB_ACCESS_REMOTE | IB_ACCESS_MW_BIND | SOFTIB_ACCESS_FLUSH_GLOBAL;

// The state that all simulated HCAs have. It runs on the engine of @host.
class HcaBase {
    struct Core : softib_hca {
        Core(Node& host, uint64_t guid, uint8_t count);
        ~Core() { softib_hca_destroy(this); }
        std::array<softib_hca_port, 2> storage{};
    };

public:
    HcaBase(Node& host, uint64_t guid, uint8_t ports = 1) : host(host), core(host, guid, ports) {}

    softib_port& port(int number = 1) { return core.storage.at(number - 1).port; }
    const softib_port& port(int number = 1) const { return core.storage.at(number - 1).port; }
    // Returns the path from port @number of this HCA to the same port of @other.
    softib_path path_to(const HcaBase& other, uint8_t sl = 0, bool global = false,
                        int number = 1) const;

    Node& host;
    Core core;
    Pager pager{host};
    softib_pd pd{};
    // The LID of the router to other prefixes.
    uint16_t gateway = 0;
};

// An HCA with its own engine, whose first port is cabled to an Ethernet segment.
class Hca : public Node, public HcaBase {
public:
    Hca(Simulation& sim, EthernetSegment& ethernet, uint64_t guid, const Nic* shared_nic = nullptr,
        uint8_t ports = 1);

    CableEnd end;
};

// A memory region filled with random bytes, whose IOVA is 8-byte aligned for atomics. Each page is
// a separate allocation, so that ASan detects an access beyond it.
class MemoryRegion : public SimObject {
public:
    static constexpr size_t kPage = 4096;

    // Beyond @distinct_pages, all but the last page are aliases of the first ones.
    MemoryRegion(Simulation& sim, HcaBase& hca, uint64_t size, uint32_t access = kAllAccess,
                 size_t distinct_pages = SIZE_MAX);
    ~MemoryRegion() override { deregister(); }

    // Makes it an on-demand region. It must have no aliases, and no window bound to it.
    PageTable& page_on_demand();
    // Returns the addresses of its pages, which no invalidation moves from now on.
    void** pin();
    void deregister();
    softib_sge sge(uint64_t offset, uint32_t length) const;
    Bytes read(uint64_t offset, size_t length) const;
    Bytes all() const { return read(0, region.length); }
    void write(uint64_t offset, std::span<const uint8_t> bytes);
    uint64_t word(uint64_t offset) const;
    void set_word(uint64_t offset, uint64_t value);
    size_t page_count() const { return pages_.size(); }

    softib_mr region{};

private:
    std::span<uint8_t> piece(uint64_t offset, size_t most) const;

    HcaBase& hca_;
    std::vector<Bytes> storage_;
    std::vector<void*> pages_;
    std::shared_ptr<PageTable> page_table_;
};

class Cq : public SimObject, public softib_cq {
public:
    Cq(Simulation& sim, Node& host, uint32_t entries = 1024);
    ~Cq() override { softib_cq_destroy(this); }

    std::optional<softib_cqe> poll();
    // Runs the simulation until a completion arrives, and returns it.
    softib_cqe await(Time limit = 5 * kSecond);
    void arm(softib_cq_arm kind) { ring.header->arm |= kind; }
    bool resize(uint32_t entries);

    // Called for each completion event, from a separate simulation event.
    std::function<void()> on_notify;
    int notifications = 0;
    int overruns = 0;

private:
    Simulation& sim_;
    Bytes storage_;
};

struct SrqOptions {
    uint32_t entries = 64;
    uint32_t max_sge = 4;
    uint32_t first_index = 0;
    // For XRC.
    const softib_xrcd* xrcd = nullptr;
    // For XRC and tag matching.
    Cq* cq = nullptr;
    uint32_t tags = 0;
};

class Srq : public SimObject, public softib_srq {
public:
    Srq(Simulation& sim, HcaBase& hca, SrqOptions options = {});
    ~Srq() override { destroy(); }

    // Also frees the ring, so that ASan detects a later use.
    void destroy();
    softib_recv_wqe& post(uint64_t id, const std::vector<softib_sge>& list = {});
    bool resize(uint32_t entries);

    int limit_events = 0;

private:
    Bytes storage_;
};

class Ah : public SimObject, public softib_ah {
public:
    Ah(Simulation& sim, HcaBase& hca, const softib_path& to);
    ~Ah() override { softib_ah_table_remove(&hca_.core.ahs, this); }

private:
    HcaBase& hca_;
};

struct SendWr {
    uint64_t id = 0;
    uint8_t opcode = SOFTIB_WR_SEND;
    uint8_t flags = SOFTIB_SEND_SIGNALED;
    std::vector<softib_sge> local = {};
    Bytes inline_data = {};
    softib_sge remote = {};
    uint32_t immediate = 0;  // or a key, or a digest
    std::optional<softib_wqe_ud> ud = {};
    uint32_t srq_number = 0;
    softib_wqe_atomic atomic = {};  // ATOMIC WRITE writes its first word
    softib_wqe_atomic masks = {};
    uint32_t access = 0;  // for a bind or a fast registration
    uint8_t placement = SOFTIB_FLUSH_GLOBAL;
    uint8_t selectivity = SOFTIB_FLUSH_RANGE;
};

// A memory window, or a memory region for fast registration. Its key is initially invalid.
class BindableKey : public SimObject, public softib_mr {
public:
    BindableKey(Simulation& sim, HcaBase& hca, softib_mr_kind of_kind);
    ~BindableKey() override;

    // The next registration will map the pages of @memory, from its first byte.
    void stage(MemoryRegion& memory);
    // As stage(), for an MR with gaps that is made of @pieces.
    void stage_extents(const std::vector<std::span<uint8_t>>& pieces);
    // Returns the work request that binds or registers it to @range under a new key.
    SendWr bind_or_reg(softib_sge range, uint32_t rights = SOFTIB_ACCESS_REMOTE);
    SendWr invalidate() const { return {.opcode = SOFTIB_WR_LOCAL_INV, .immediate = latest}; }

    uint32_t latest = 0;  // the key in the last request from bind_or_reg()

private:
    HcaBase& hca_;
    softib_page_list list_{};
    std::vector<void*> table_;
    std::vector<softib_extent> staged_extents_;
    std::vector<softib_extent> extents_;
};

struct QpOptions {
    ib_qp_type type = IB_QPT_RC;
    uint32_t entries = 64;
    uint32_t max_sge = 4;
    uint32_t max_inline = 64;
    uint32_t cq_entries = 1024;
    uint32_t first_index = 0;  // the initial index of both rings
    Srq* srq = nullptr;
    const softib_xrcd* xrcd = nullptr;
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

// A QP with a CQ for each work queue. Like the provider, it rings the doorbell only when the ring's
// flags ask for it.
class Qp : public SimObject, public softib_qp {
public:
    static constexpr uint32_t kQkey = 0x11223344;

    Qp(Simulation& sim, HcaBase& hca, QpOptions options = {});
    ~Qp() override;

    int modify(const ib_qp_attr& attributes, int mask, const softib_path& to = {});
    int enter(ib_qp_state next);
    // These three reset the QP, and then bring it to RTR (listen_to) or RTS (the others).
    void listen_to(const Qp& peer, const Connection& connection);
    void connect_to(const Qp& peer, const Connection& connection);
    void start_datagrams();
    // Loads an alternate path, and sets the migration state to Rearm.
    void rearm(const softib_path& to, uint8_t timeout = 14);
    int set_migration(ib_mig_state next);

    // Both return the posted WQE, which a test may still change before the module reads it.
    softib_send_wqe& post(const SendWr& send);
    softib_recv_wqe& post_receive(uint64_t id, const std::vector<softib_sge>& list = {});
    static bool has_room(const softib_ring& ring);

    HcaBase& node;
    Cq send_cq;
    Cq recv_cq;
    std::vector<ib_event_type> events;
    int doorbells = 0;

private:
    void require(int error);
    void ring_if_asked(const softib_ring& ring);

    Bytes send_storage_;
    Bytes recv_storage_;
};

void connect(Qp& a, Qp& b, const Connection& connection = {});

}  // namespace softib::sim
