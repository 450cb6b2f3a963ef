// SPDX-License-Identifier: GPL-2.0
// The endless, checked RC traffic of softib-verbs --traffic. Each round starts with a SEND, whose
// receive the responder posts only when it has checked the previous round. So the requester always
// has requests outstanding, and never overwrites a byte that is still to be checked.
#include "traffic.hpp"

#include <fmt/core.h>

#include <csignal>

#include "support/pair/connection.hpp"

namespace softib::test {
namespace {

volatile std::sig_atomic_t stop_wanted;

Transfers plan_round(Connection& link, std::mt19937_64& random) {
    const uint32_t longest = scaled(32 << 10, 8 << 10);
    link.memory.place_from_start();
    Transfers round{link.plan(IBV_WR_SEND, {8})};
    for (const ibv_wr_opcode opcode : {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_SEND,
                                       IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_RDMA_READ}) {
        round.push_back(link.plan(opcode, {static_cast<uint32_t>(random() % longest)}));
    }
    // The fence keeps the responder from reusing bytes that a READ may ask for again.
    round.push_back(link.plan(IBV_WR_SEND, {8}, {}, IBV_SEND_SIGNALED | IBV_SEND_FENCE));
    return round;
}

void throw_if_removed() {
    ibv_async_event event{};
    while (device().has_event() && ibv_get_async_event(device().context(), &event) == 0) {
        ibv_ack_async_event(&event);
        if (event.event_type == IBV_EVENT_DEVICE_FATAL) {
            throw std::runtime_error("the device was removed");
        }
    }
}

ibv_wc next_completion(const CompletionQueue& queue) {
    std::optional<ibv_wc> completion;
    await("a completion", [&] {
        completion = queue.poll();
        if (!completion) {
            throw_if_removed();
        }
        return completion.has_value();
    });
    return completion.value_or(ibv_wc{});
}

// Returns whether another round follows. An immediate in the opening SEND says that none does.
bool request_round(Connection& link, Transfers round) {
    const bool last = stop_wanted != 0;
    if (last) {
        round.resize(1);
        round.front().opcode = IBV_WR_SEND_WITH_IMM;
    }
    link.post(round);
    for (auto transfer = round.begin(); transfer != round.end(); ++transfer) {
        const ibv_wc completion = next_completion(link.sends);
        if (completion.status != IBV_WC_SUCCESS) {
            Transfers rest(transfer + 1, round.end());
            rest.push_back(link.plan(IBV_WR_SEND, {}));
            link.post({rest.back()});
            link.expect_flushed(link.sends, rest);
            throw std::runtime_error(
                fmt::format(R"(a request ended in "{}"; all {} after it were flushed)",
                            ibv_wc_status_str(completion.status), rest.size()));
        }
        link.check_done(*transfer, completion);
    }
    return !last;
}

bool serve_round(Connection& link, const Transfers& round) {
    for (const bool receives : {false, true}) {
        for (const Transfer& transfer : round) {
            if (transfer.takes_receive() == receives) {
                link.prepare(transfer);
            }
        }
    }
    for (Transfer transfer : round) {
        if (!transfer.takes_receive()) {
            link.expect_arrival(transfer);
            continue;
        }
        const ibv_wc completion = next_completion(link.receives);
        const bool last =
            transfer.id == round.front().id && (completion.wc_flags & IBV_WC_WITH_IMM) != 0;
        if (last) {
            transfer.opcode = IBV_WR_SEND_WITH_IMM;
        }
        link.check_arrival(transfer, completion);
        if (last) {
            return false;
        }
    }
    return true;
}

}  // namespace

void run_traffic() {
    if (is_requester()) {
        std::signal(SIGTERM, [](int) { stop_wanted = 1; });
    }
    Connection link({.memory = scaled(330 << 10, 90 << 10), .mtu = device().port().active_mtu});
    auto random = generator(0);
    unsigned rounds = 0;
    for (bool more = true; more; ++rounds) {
        const Transfers round = plan_round(link, random);
        more = is_requester() ? request_round(link, round) : serve_round(link, round);
        link.memory.verify();
        if (rounds == 0) {
            fmt::print(stderr, "traffic flows\n");
        }
    }
    // The last ACK may be lost, and only a QP that is still there can repeat it.
    barrier();
    fmt::print(stderr, "every byte of {} rounds was right\n", rounds);
}

}  // namespace softib::test
