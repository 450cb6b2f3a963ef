// SPDX-License-Identifier: GPL-2.0
// Tests of connections that run in shards. Both sides must be on HCAs that are joined in memory.
#include <algorithm>
#include <atomic>
#include <deque>

#include "support/verbs/mapping.hpp"
#include "window.hpp"

namespace softib::test {
namespace {

// Checked SENDs in both directions on several QPs, which share two CQs and an SRQ.
class SharedQueues {
public:
    SharedQueues() {
        std::ranges::copy(pattern(0, source_.bytes().size()), source_.bytes().begin());
        for (uint32_t slot = 0; slot < kSlots; ++slot) {
            post_receive(slot);
        }
        const Settings settings{.depth = kDepth, .rnr_timer = 12, .srq = &srq_};
        for (uint32_t index = 0; index < kFlows; ++index) {
            QueuePair& qp = flows_.emplace_back(settings, *this, index).qp;
            qp.set_peer(channel().exchange(qp.name()));
            qp.bring_to(IBV_QPS_RTS);
        }
        barrier();
    }

    // Keeps the traffic going until @holds returns true.
    void run_until(const std::string& what, const std::function<bool()>& holds) {
        await(what, [&] {
            for (int round = 0; round < 16 && !holds(); ++round) {
                post();
                poll();
            }
            return holds();
        });
    }

    // Once this is true on one side, it becomes true on the other without that side's help.
    bool has_exchanged(uint32_t messages) const {
        return std::ranges::all_of(flows_, [&](const Flow& flow) {
            return std::min(flow.completed, flow.received) >= messages;
        });
    }

    // Stops sending. Each message that either side has posted must complete at both, just once.
    void finish() {
        for (Flow& flow : flows_) {
            const uint32_t theirs = channel().exchange(flow.posted);
            await("the last messages", [&] {
                poll();
                return flow.completed == flow.posted && flow.received == theirs;
            });
        }
        barrier();
        EXPECT_FALSE(sends_.poll() || receives_.poll());
    }

private:
    static constexpr uint32_t kFlows = 4;
    static constexpr uint32_t kDepth = 32;
    // Fewer than may be in flight, so that the QPs also compete for the last receive.
    static constexpr uint32_t kSlots = 96;
    static constexpr uint32_t kLongest = 16 << 10;

    struct Flow {
        Flow(const Settings& settings, SharedQueues& shared, uint32_t number)
            : qp(settings, shared.sends_.get(), shared.receives_.get(), settings.srq),
              index(number) {}

        QueuePair qp;
        uint32_t index;
        uint32_t posted = 0;
        uint32_t completed = 0;
        uint32_t received = 0;
    };

    // A message is a part of the source, which is the same on both sides.
    static Piece message(const Flow& flow, uint32_t number) {
        const uint32_t mixed = (number * kFlows + flow.index) * 2654435761U;
        return {mixed % kLongest, number % 2 != 0 ? 64 : 1 + (mixed >> 16) % kLongest};
    }

    void post_receive(uint64_t slot) {
        ibv_sge sge = slots_.sge(slot * kLongest, kLongest);
        ibv_recv_wr wr{slot, nullptr, &sge, 1};
        ibv_recv_wr* bad = nullptr;
        check(ibv_post_srq_recv(srq_.get(), &wr, &bad), "ibv_post_srq_recv");
    }

    void post() {
        for (Flow& flow : flows_) {
            std::vector<Request> requests;
            for (; flow.posted - flow.completed < kDepth; ++flow.posted) {
                const Piece piece = message(flow, flow.posted);
                requests.push_back(
                    {.id = flow.posted, .sges = {source_.sge(piece.offset, piece.length)}});
            }
            if (!requests.empty()) {
                flow.qp.post(requests);
            }
        }
    }

    Flow& flow_of(const ibv_wc& completion) {
        const auto flow = std::ranges::find(flows_, completion.qp_num,
                                            [](const Flow& f) { return f.qp.get()->qp_num; });
        if (completion.status != IBV_WC_SUCCESS || flow == flows_.end()) {
            throw std::runtime_error(std::string("a completion of shared queues has the status ") +
                                     ibv_wc_status_str(completion.status));
        }
        return *flow;
    }

    void poll() {
        while (const auto completion = sends_.poll()) {
            if (completion->wr_id != flow_of(*completion).completed++) {
                throw std::runtime_error("a SEND has completed out of order");
            }
        }
        for (uint32_t left = kSlots; left != 0; --left) {
            const auto completion = receives_.poll();
            if (!completion) {
                break;
            }
            Flow& flow = flow_of(*completion);
            const Piece piece = message(flow, flow.received++);
            compare(slots_.bytes().subspan(completion->wr_id * kLongest, completion->byte_len),
                    source_.bytes().subspan(piece.offset, piece.length), "a message");
            post_receive(completion->wr_id);
        }
    }

    Mapping source_{2 * size_t{kLongest}, 0};
    Mapping slots_{size_t{kSlots} * kLongest, IBV_ACCESS_LOCAL_WRITE};
    CompletionQueue sends_{kFlows * kDepth};
    CompletionQueue receives_{kSlots};
    SharedReceiveQueue srq_{kSlots};
    std::deque<Flow> flows_;
};

constexpr uint32_t kWriteLength = 64 << 10;
constexpr uint64_t kWritesInFlight = 8;
// A QP whose peer has been destroyed gives up after half a second.
Settings stream_settings() {
    return {.memory = (kWritesInFlight + 1) * kWriteLength, .timeout = 14};
}

// Keeps WRITEs in flight, each starting with its number, and returns the first error.
ibv_wc_status write_until_error(SharedQueues& traffic, Connection& link, const RemoteBuffer& to) {
    const Layout sources = link.memory.place(Lengths(kWritesInFlight, kWriteLength), 8);
    ibv_wc_status status = IBV_WC_SUCCESS;
    uint64_t posted = 0;
    uint64_t completed = 0;
    traffic.run_until("the WRITEs to fail", [&] {
        for (; status == IBV_WC_SUCCESS && posted - completed < kWritesInFlight; ++posted) {
            const Piece source = sources[posted % kWritesInFlight];
            *static_cast<uint64_t*>(link.memory.pointer(source.offset)) = posted;
            Request request{.opcode = IBV_WR_RDMA_WRITE, .sges = link.memory.sges({source})};
            to.apply(request);
            link.qp.post({request});
        }
        for (std::optional<ibv_wc> done; status == IBV_WC_SUCCESS && (done = link.sends.poll());) {
            status = done->status;
            ++completed;
        }
        return status != IBV_WC_SUCCESS;
    });
    return status;
}

// What the responder has opened to the requester's WRITEs, and how it takes that back.
struct Grant {
    void* memory;
    RemoteBuffer buffer;
    std::function<void()> revoke;
};

// No byte may be placed once a grant has been revoked, while other connections go on undisturbed.
void expect_revoked_at_once(ibv_wc_status status, const std::function<Grant(Connection&)>& open) {
    SharedQueues traffic;
    for (unsigned round = 0; round < scaled(8, 2); ++round) {
        Connection link(stream_settings());
        const Grant grant = is_responder() ? open(link) : Grant{};
        const std::span target(static_cast<uint64_t*>(grant.memory),
                               is_responder() ? kWriteLength / sizeof(uint64_t) : 0);
        std::ranges::fill(target, 0);
        const RemoteBuffer theirs = channel().exchange(grant.buffer);
        if (is_requester()) {
            EXPECT_EQ(write_until_error(traffic, link, theirs), status);
        } else {
            traffic.run_until("WRITEs to arrive",
                              [&] { return std::atomic_ref(target[0]) > 2 * kWritesInFlight; });
            grant.revoke();
            std::ranges::fill(target, 0);
        }
        barrier();
        EXPECT_EQ(std::ranges::count(target, 0), std::ssize(target)) << "in round " << round;
    }
    traffic.finish();
}

Piece place_target(Endpoint& owner) {
    return owner.memory.place({kWriteLength}, 8)[0];
}

Grant open_window(Endpoint& owner, ibv_mw_type type) {
    const Piece piece = place_target(owner);
    const auto window = std::make_shared<Window>(owner, type);
    return {owner.memory.pointer(piece.offset), window->bind(piece), [=] { window->unbind(); }};
}

PAIR_TEST(Shards, ShareCqsAndAnSrq) {
    const CounterDelta sharded("shard_packets");
    SharedQueues traffic;
    for (uint32_t goal = 100; goal <= scaled(5000, 300); goal += 100) {
        traffic.run_until("more messages", [&] { return traffic.has_exchanged(goal); });
    }
    traffic.finish();
    EXPECT_GT(sharded.value(), 0U);
}

PAIR_TEST(Shards, DeregistrationStopsWritesAtOnce) {
    expect_revoked_at_once(IBV_WC_REM_ACCESS_ERR, [](Connection& link) {
        const Piece piece = place_target(link);
        const auto region =
            std::make_shared<Region>(link.memory.register_mr(device().domain(), piece, kAllAccess));
        return Grant{link.memory.pointer(piece.offset),
                     {link.memory.address(piece.offset), (*region)->rkey},
                     [=] { region->reset(); }};
    });
}

PAIR_TEST(Shards, InvalidationStopsWritesAtOnce) {
    expect_revoked_at_once(IBV_WC_REM_ACCESS_ERR,
                           [](Connection& link) { return open_window(link, IBV_MW_TYPE_2); });
}

PAIR_TEST(Shards, AnotherQpsBindStopsWritesAtOnce) {
    Loopback other(stream_settings());
    expect_revoked_at_once(IBV_WC_REM_ACCESS_ERR, [&](Connection&) {
        other.memory.place_from_start();
        return open_window(other, IBV_MW_TYPE_1);
    });
}

PAIR_TEST(Shards, DestroyingTheQpStopsWritesAtOnce) {
    expect_revoked_at_once(IBV_WC_RETRY_EXC_ERR, [](Connection& link) {
        const Piece piece = place_target(link);
        return Grant{link.memory.pointer(piece.offset),
                     {link.memory.address(piece.offset), link.name().rkey},
                     [&] { link.qp.destroy(); }};
    });
}

}  // namespace
}  // namespace softib::test
