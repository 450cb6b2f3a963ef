// SPDX-License-Identifier: GPL-2.0
// Runs seeded RC, XRC and UD workloads between two HCAs with random settings and random faults.
#include <gtest/gtest.h>

#include <algorithm>

#include "fixtures/seeded_scenario.hpp"
#include "fixtures/seeds.hpp"
#include "simulator/fault_injection.hpp"
#include "workloads/rc_flow.hpp"
#include "workloads/ud_flow.hpp"

namespace softib::sim {
namespace {

enum class FaultMix {
    kFivePercentFrameLoss,
    kBadFrames,     // frame faults, which the cable must hide
    kBadPackets,    // also packet faults, which RC must repair
    kModuleFaults,  // both kinds, from the module's fault injection
};

enum class Memory { kPinned, kOnDemand };

class MixedWorkload {
public:
    MixedWorkload(uint64_t seed, FaultMix mix, Memory memory = Memory::kPinned)
        : sim_(seed), lossless_(mix < FaultMix::kBadPackets) {
        for (Hca* hca : hcas_) {
            randomize_hca(*hca);
        }
        await_link(sim_, hcas_[0]->end, hcas_[1]->end);
        inject_faults(mix);
        if (memory == Memory::kOnDemand) {
            std::ranges::for_each(hcas_, [&](Hca* hca) { page_on_demand(*hca, mix); });
        }
        // No checked CRC covers the VL field, so corruption can credit the wrong VL for a while.
        if (ethernet_.faults.corrupt == 0) {
            watch_credits(sim_, hcas_[0]->end, hcas_[1]->end);
        }
        for (auto left = random_.between(1, 4); left; left--) {
            add_connection(*hcas_[0], *hcas_[left > 1 && random_.chance(0.25) ? 0 : 1]);
        }
        if (random_.chance(0.5)) {
            Hca& from = *hcas_[random_.between(0, 1)];
            flows_.push_back(&sim_.add<UdFlow>(from, *hcas_[random_.between(0, 1)], lossless_));
        }
    }

    void run() {
        const auto done = [&] { return std::ranges::all_of(flows_, &Flow::is_done); };
        const auto at_rest = [&] { return all_credits_returned(hcas_[0]->end, hcas_[1]->end); };
        congest(random_.between(0, 6));
        sim_.await("the programs to finish", done, 300 * kSecond);
        // Let delayed frames and packets arrive before the final checks.
        sim_.run_for(kSecond);
        sim_.await("the credits to come back", at_rest, 10 * kSecond);
        std::ranges::for_each(flows_, &Flow::verify);
        if (total(SOFTIB_LINK_DOWNED)) {
            sim_.fail("the link went down");
        }
        if (hcas_[0]->pager.faults_in_use() || hcas_[1]->pager.faults_in_use()) {
            sim_.fail("a page fault is left over");
        }
        // An SRQ gives no credits, so more than a probe may be under way when it runs dry.
        if (lossless_ && !has_srq_ && !total(SOFTIB_DROP_PAGE_FAULT) &&
            total(SOFTIB_RC_RETRANSMITS) != total(SOFTIB_RC_RNR_NAKS_RX)) {
            sim_.fail("RC resent more than the probes that drew an RNR NAK");
        }
        sim_.run_for(0);
    }

    uint64_t total(softib_counter counter) const {
        return hcas_[0]->end.count(counter) + hcas_[1]->end.count(counter);
    }
    uint64_t fingerprint() const { return sim_.fingerprint(); }

private:
    void randomize_hca(Hca& hca) {
        hca.end.nic.set_mtu(
            random_.one_of<uint64_t>({1280, 1500, 9000, random_.between(1280, 9000)}));
        hca.end.port.lanes.buffer_blocks = random_.one_of({66, 500, kLaneBlocks});
        hca.longest_pass = random_.one_of({2, 20, 200}) * kMicrosecond;
        hca.pd.privileged = random_.chance(0.6);
    }

    FaultRates draw_faults(double most) {
        const auto rate = [&] { return most * random_.one_of({0.0, 0.2, 1.0}); };
        return {.drop = rate(),
                .duplicate = rate(),
                .reorder = rate(),
                .delay = rate() / 4,
                .lateness = random_.one_of({30 * kMicrosecond, kMillisecond})};
    }

    void set_module_faults(Hca& hca) {
        std::vector<FaultSpec> specs{
            {.kind = SOFTIB_FAULT_STALL, .time = kMillisecond, .period = 30 * kMillisecond}};
        for (const auto kind : {SOFTIB_FAULT_LOSS, SOFTIB_FAULT_CORRUPT, SOFTIB_FAULT_DUPLICATE,
                                SOFTIB_FAULT_DELAY, SOFTIB_FAULT_REORDER}) {
            const Time time = random_.one_of({30 * kMicrosecond, 5 * kMillisecond});
            specs.push_back({.kind = kind,
                             .below = random_.chance(0.3),
                             .chance = random_.one_of({1U, 2U}) * kPercent,
                             .seed = static_cast<uint32_t>(random_.next()),
                             .time = kind >= SOFTIB_FAULT_DELAY ? time : 0});
        }
        for (const FaultSpec& each : specs) {
            EXPECT_EQ(set_fault(hca, hca.port(), each), "");
        }
    }

    void page_on_demand(Hca& hca, FaultMix mix) {
        hca.pager.randomize();
        if (lossless_) {
            hca.pager.slow_share = 0;
        }
        if (mix != FaultMix::kModuleFaults) {
            return;
        }
        EXPECT_EQ(set_fault(hca, hca.port(),
                            {.kind = SOFTIB_FAULT_PAGE_FAULT,
                             .chance = random_.one_of({5U, 100U}) * kPercent}),
                  "");
        EXPECT_EQ(set_fault(hca, hca.port(),
                            {.kind = SOFTIB_FAULT_PAGE_DELAY,
                             .chance = kPercent,
                             .time = random_.one_of({1, 50, 200}) * kMillisecond}),
                  "");
    }

    void inject_faults(FaultMix mix) {
        if (mix == FaultMix::kFivePercentFrameLoss) {
            ethernet_.faults.drop = 0.05;
            return;
        }
        if (mix == FaultMix::kModuleFaults) {
            std::ranges::for_each(hcas_, [&](Hca* hca) { set_module_faults(*hca); });
            return;
        }
        ethernet_.faults = draw_faults(0.1);
        for (Hca* hca : hcas_) {
            hca->end.nic.allocation_failure = random_.one_of({0.0, 0.02});
        }
        if (mix == FaultMix::kBadPackets) {
            ethernet_.faults.corrupt = random_.one_of({0.0, 0.01});
            for (Hca* hca : hcas_) {
                hca->end.packet_faults = draw_faults(0.04);
                // Sometimes delay packets beyond the ACK timeout.
                hca->end.packet_faults.lateness *= random_.one_of({1, 1, 150});
            }
        }
    }

    // Blocks some lanes for a while, again and again.
    void congest(uint64_t rounds) {
        CableEnd& end = hcas_[rounds % 2]->end;
        if (rounds == 0) {
            return;
        }
        end.block(random_.next());
        sim_.at(sim_.now() + random_.between(0, 2 * kMillisecond), [this, &end, rounds] {
            end.block(0);
            congest(rounds - 1);
        });
    }

    Qp& add_qp(Hca& hca, ib_qp_type type) {
        QpOptions options{.type = type,
                          .entries = random_.one_of({1U, 4U, 32U, 512U}),
                          .max_sge = random_.one_of({1U, 3U, 32U}),
                          .max_inline = random_.one_of({0U, 60U, 512U}),
                          .first_index = random_.one_of({0U, ~0U - 10})};
        if (type == IB_QPT_XRC_TGT) {
            options.xrcd = &domain_;
        } else if (type == IB_QPT_RC && has_srq_ && random_.chance(0.6)) {
            options.srq = &sim_.add<Srq>(
                hca, SrqOptions{options.entries, options.max_sge, options.first_index});
        }
        return sim_.add<Qp>(hca, options);
    }

    void add_connection(Hca& mr_a, Hca& mr_b) {
        const bool is_xrc = has_srq_ && random_.chance(0.4);
        Qp& a = add_qp(mr_a, is_xrc ? IB_QPT_XRC_INI : IB_QPT_RC);
        Qp& b = !is_xrc && &mr_a == &mr_b && random_.chance(0.3)
                    ? a
                    : add_qp(mr_b, is_xrc ? IB_QPT_XRC_TGT : IB_QPT_RC);
        connect(a, b,
                {.mtu = static_cast<ib_mtu>(random_.between(IB_MTU_256, IB_MTU_4096)),
                 .sl = random_.one_of<uint8_t>({0, 0, 1, 7, 15}),
                 .global = random_.chance(0.25),
                 // ~0U also wraps the 32-bit counters in which the module keeps PSNs.
                 .psn = random_.one_of({0x7fffffU, 0xffffffU, ~0U}) - random_.one_of({0, 3, 100}),
                 .reads = random_.one_of<uint8_t>({1, 2, 16}),
                 .rnr_timer = random_.one_of<uint8_t>({1, 5, 12, 20})});
        flows_.push_back(&sim_.add<RcFlow>(a, b, random_.one_of({5, 40, 40, 300})));
        if (&a != &b && !is_xrc && random_.chance(0.6)) {
            flows_.push_back(&sim_.add<RcFlow>(b, a, random_.between(1, 60)));
        }
    }

    Simulation sim_;
    Random& random_ = sim_.random;
    bool lossless_;
    bool has_srq_ = random_.chance(0.5);
    softib_xrcd domain_{};
    EthernetSegment& ethernet_ = sim_.add<EthernetSegment>();
    std::array<Hca*, 2> hcas_{&sim_.add<Hca>(ethernet_, 1), &sim_.add<Hca>(ethernet_, 2)};
    std::vector<Flow*> flows_;
};

TEST(Seeded, CableHidesTheLossOfFiveFramesInAHundred) {
    run_scenario<MixedWorkload>(20, FaultMix::kFivePercentFrameLoss, {SOFTIB_CABLE_RESENDS});
}

TEST(Seeded, CableHidesBadFramesFromRc) {
    run_scenario<MixedWorkload>(
        60, FaultMix::kBadFrames,
        {SOFTIB_CABLE_RESENDS, SOFTIB_DROP_FRAME_DUPLICATE, SOFTIB_CREDIT_STALLS,
         SOFTIB_RC_RNR_NAKS_RX, SOFTIB_LOOPBACK_PACKETS});
}

TEST(Seeded, RcRepairsBadPackets) {
    run_scenario<MixedWorkload>(
        100, FaultMix::kBadPackets,
        {SOFTIB_RC_TIMEOUTS, SOFTIB_RC_DUPLICATES, SOFTIB_RC_SEQUENCE_NAKS_RX,
         SOFTIB_DROP_STALE_RESPONSE, SOFTIB_DROP_ICRC, SOFTIB_DROP_LENGTH,
         SOFTIB_DROP_FRAME_CORRUPT, SOFTIB_DROP_FRAME_TRUNCATED});
}

TEST(Seeded, RcOutlastsInjectedFaults) {
    run_scenario<MixedWorkload>(40, FaultMix::kModuleFaults,
                                {SOFTIB_DROP_FAULT, SOFTIB_DROP_ICRC, SOFTIB_RC_DUPLICATES,
                                 SOFTIB_CABLE_RESENDS, SOFTIB_DROP_FRAME_CORRUPT});
}

struct OnDemandWorkload : MixedWorkload {
    OnDemandWorkload(uint64_t seed, FaultMix mix) : MixedWorkload(seed, mix, Memory::kOnDemand) {}
};

TEST(Seeded, ShortPageFaultsLoseNothing) {
    run_scenario<OnDemandWorkload>(15, FaultMix::kBadFrames, {SOFTIB_PAGE_FAULTS});
}

TEST(Seeded, RcRepairsBadPacketsDuringPageFaults) {
    run_scenario<OnDemandWorkload>(20, FaultMix::kBadPackets,
                                   {SOFTIB_DROP_PAGE_FAULT, SOFTIB_RC_DUPLICATES});
}

TEST(Seeded, RcOutlastsInjectedPageFaults) {
    run_scenario<OnDemandWorkload>(10, FaultMix::kModuleFaults,
                                   {SOFTIB_DROP_PAGE_FAULT, SOFTIB_DROP_FAULT});
}

TEST(Replay, SeedDecidesEveryFrameAndItsTime) {
    const auto fingerprint = [](uint64_t seed) {
        MixedWorkload workload(seed, FaultMix::kBadPackets);
        workload.run();
        return workload.fingerprint();
    };
    const uint64_t first = fingerprint(1);
    EXPECT_NE(fingerprint(2), first);
    EXPECT_EQ(fingerprint(1), first);
}

}  // namespace
}  // namespace softib::sim
