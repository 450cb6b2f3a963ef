// SPDX-License-Identifier: GPL-2.0
// Spreads requests over the connections, polls their CQs, and detects lost completions.
#include "traffic.hpp"

#include <algorithm>

namespace softib::stress {
namespace {

constexpr uint32_t most_outstanding = 1024;
constexpr int batch = 32;

// The writes come first.
constexpr std::array opcodes{
    IBV_WR_RDMA_WRITE,    IBV_WR_RDMA_WRITE_WITH_IMM,  IBV_WR_RDMA_READ,         IBV_WR_SEND,
    IBV_WR_SEND_WITH_IMM, IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_WR_ATOMIC_CMP_AND_SWP};

}  // namespace

Traffic::Traffic(const TrafficPlan& plan) : plan_(plan), random_(plan.seed) {
    const auto path_of = [&](uint32_t number) { return plan.paths[number % plan.paths.size()]; };
    std::map<std::string, size_t> qps;
    for (uint32_t number = 0; number < plan.connections; number++) {
        qps[path_of(number).requester]++;
        qps[path_of(number).responder]++;
    }
    for (const auto& [device, count] : qps) {
        devices_.try_emplace(device, device, count);
    }
    for (uint32_t number = 0; number < plan.connections; number++) {
        connections_.emplace_back(number, devices_.at(path_of(number).requester),
                                  devices_.at(path_of(number).responder), random_.next());
    }
}

void Traffic::post_some() {
    for (int tries = 0; tries < batch / 2 && outstanding_ < most_outstanding; tries++) {
        CheckedConnection& connection = connections_[random_.below(connections_.size())];
        for (uint32_t burst = 1 + random_.below(CheckedConnection::depth);
             burst > 0 && connection.may_post(); burst--) {
            connection.post(opcodes.at(random_.below(plan_.only_writes ? 2 : opcodes.size())));
            outstanding_++;
        }
    }
}

void Traffic::poll() {
    bool is_quiet = true;
    for (const auto& [name, resources] : devices_) {
        std::array<ibv_wc, batch> completions;
        const int count = ibv_poll_cq(resources.completions, batch, completions.data());
        check(count < 0 ? EIO : 0, "ibv_poll_cq");
        for (int i = 0; i < count; i++) {
            outstanding_ -=
                connections_.at(completions[i].wr_id >> 32).complete(completions[i], statistics_);
            is_quiet = false;
        }
    }
    if (is_quiet) {
        usleep(2000);
    }
    if (seconds_now() >= next_check_) {
        check_progress();
        next_check_ = seconds_now() + 0.05;
    }
}

void Traffic::check_progress() {
    for (const auto& [name, resources] : devices_) {
        check(resources.was_removed() ? ENODEV : 0, name);
    }
    const double too_long_ago = seconds_now() - plan_.patience;
    for (const CheckedConnection& connection : connections_) {
        if (!connection.is_idle() && connection.waiting_since() < too_long_ago) {
            throw TestFailure(connection.name() + ": a completion was lost");
        }
    }
}

void Traffic::step() {
    post_some();
    poll();
}

void Traffic::drain() {
    while (outstanding_ > 0) {
        poll();
    }
    for (const double end = seconds_now() + 0.2; seconds_now() < end;) {
        poll();
    }
}

uint64_t Traffic::least_successes() const {
    return std::ranges::min_element(connections_, {}, &CheckedConnection::successes)->successes();
}

}  // namespace softib::stress
