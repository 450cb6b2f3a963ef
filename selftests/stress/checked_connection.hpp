// SPDX-License-Identifier: GPL-2.0
// Two connected RC QPs in one process, with a check of each completion and byte between them. No
// verbs object is destroyed here: the kernel does that when the process exits or is killed.
#pragma once

#include <infiniband/verbs.h>

#include <array>
#include <vector>

#include "common.hpp"

namespace softib::stress {

// A device, with one CQ and one region for all its QPs.
struct DeviceResources {
    DeviceResources(const std::string& device, size_t qps);

    // Returns the buffer for the next QP.
    uint8_t* take_memory();
    // The address vector for @peer, by LID or by IPv4 GID.
    ibv_ah_attr path_to(const DeviceResources& peer) const;
    ibv_port_attr port() const;
    bool was_removed() const;

    ibv_context* context;
    ibv_pd* domain;
    ibv_cq* completions;
    std::vector<uint8_t> memory;
    ibv_mr* region;
    size_t taken = 0;
};

struct Statistics {
    uint64_t requests = 0;  // that succeeded, and were checked
    uint64_t bytes = 0;
    uint64_t failures = 0;  // that ran out of retries, or were flushed behind such a one
    uint64_t reconnections = 0;
};

class CheckedConnection {
public:
    static constexpr uint32_t depth = 4;
    static constexpr uint32_t longest = 9000;
    static constexpr uint32_t margin = 32;
    static constexpr uint32_t slot_bytes = longest + 2 * margin;
    // The slots, and a word for atomics.
    static constexpr uint32_t memory_bytes = depth * slot_bytes + sizeof(uint64_t);

    // @number comes back in the upper half of each wr_id.
    CheckedConnection(uint32_t number, DeviceResources& requester, DeviceResources& responder,
                      uint64_t seed);

    bool may_post() const { return !is_broken_ && posted_ - retired_ < depth; }
    bool is_idle() const { return posted_ == retired_; }
    uint64_t successes() const { return successes_; }
    double waiting_since() const { return waiting_since_; }
    std::string name() const;

    void post(ibv_wr_opcode opcode);
    // Checks @completion, and returns how many requests it has finished.
    uint32_t complete(const ibv_wc& completion, Statistics& statistics);

private:
    struct End {
        DeviceResources* resources;
        ibv_qp* qp;
        uint8_t* memory;
    };

    struct Request {
        ibv_wr_opcode opcode;
        uint32_t offset;
        uint32_t length;
        uint64_t seed;
        uint64_t word_before;
        bool awaits_send;
        bool awaits_receive;
        bool has_failed;
    };

    static End make_end(DeviceResources& resources);
    void connect();
    uint8_t* slot(const End& end, uint32_t serial) const;
    uint64_t& word() const;
    void fill(const Request& request, uint32_t serial) const;
    void post_receive(const Request& request, uint32_t serial) const;
    void post_send(const Request& request, uint32_t serial) const;
    void check_data(const Request& request, uint32_t serial) const;
    void check_receive(const ibv_wc& completion, uint32_t serial);
    void check_send(const ibv_wc& completion, uint32_t serial);
    void expect(bool holds, const char* otherwise, uint32_t serial) const;
    uint32_t retire(Statistics& statistics);

    uint32_t number_;
    End requester_;
    End responder_;
    Random random_;
    std::array<Request, depth> requests_{};
    uint32_t posted_ = 0;
    uint32_t retired_ = 0;
    uint64_t word_ = 0;  // when all that was posted has been done
    uint64_t successes_ = 0;
    bool is_broken_ = false;
    double waiting_since_ = 0;
};

}  // namespace softib::stress
