// SPDX-License-Identifier: GPL-2.0
// Calls the verbs of newer releases through the loaded libibverbs, which may be newer than the
// headers that this program is built with. newer_verbs_test.cpp tests what those verbs do.
#include <dlfcn.h>

#include "fixture.hpp"
#include "verbs/verbs.hpp"

namespace softib::test {
namespace {

using LoadedReleaseTest = ProviderTest;

template <class Result = int, class... Arguments>
Result call(const char* name, Arguments... arguments) {
    return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_DEFAULT, name))(arguments...);
}

// Before rdma-core 49 the library passes the older structure on, and the field after it is not the
// provider's to write.
TEST_F(LoadedReleaseTest, QueryPortFillsOnlyTheCallersStructure) {
    constexpr std::uint32_t kUntouched = 0xdeadbeef;
    const auto speed_after_query = [&](std::size_t size) {
        abi::PortAttr attr{{}, kUntouched};
        EXPECT_EQ(
            verbs_get_ctx(context.get())
                ->query_port(context.get(), kPort, reinterpret_cast<ibv_port_attr*>(&attr), size),
            0);
        return attr.active_speed_ex;
    };
    EXPECT_EQ(speed_after_query(offsetof(abi::PortAttr, active_speed_ex)), kUntouched);
    EXPECT_EQ(speed_after_query(sizeof(abi::PortAttr)) != 0, loaded_release() >= 49);
}

TEST_F(LoadedReleaseTest, RegistersWithExtendedAttributes) {
    if (loaded_release() < 59) {
        GTEST_SKIP() << "needs rdma-core 59";
    }
    struct {
        abi::MrInitAttr attr;
        abi::Unused<2> later_fields;
    } request{{64, kAccess, abi::MrInitAttr::kHasAddress, 0, memory.data(), -1, 0}, {}};
    const auto region = own(call<ibv_mr*>("ibv_reg_mr_ex", pd.get(), &request), ibv_dereg_mr);
    EXPECT_NE(region->lkey, mr->lkey);
    EXPECT_EQ(region->addr, memory.data());
}

TEST_F(LoadedReleaseTest, QueriesThePortsSpeed) {
    if (loaded_release() < 62) {
        GTEST_SKIP() << "needs rdma-core 62";
    }
    std::uint64_t speed = 0;
    EXPECT_EQ(call("ibv_query_port_speed", context.get(), std::uint32_t{kPort}, &speed), 0);
    EXPECT_GT(speed, 0U);
}

TEST_F(LoadedReleaseTest, ReachesEachVerbOfCompletionCounters) {
    if (loaded_release() < 65) {
        GTEST_SKIP() << "needs rdma-core 65";
    }
    abi::CompCntrCaps caps{};
    if (const int error = call("_ibv_query_comp_cntr_caps", context.get(), &caps, sizeof caps)) {
        // That is also libibverbs' answer for an empty slot, so the kernel is asked too.
        ASSERT_EQ(error, EOPNOTSUPP);
        ASSERT_EQ(query_comp_cntr_caps(context.get(), &caps, sizeof caps), EOPNOTSUPP);
        GTEST_SKIP() << "the kernel has no completion counters";
    }
    EXPECT_EQ(caps.max_value, UINT64_MAX);
    abi::CompCntrInitAttr attr{};
    auto* cntr = call<abi::CompCntr*>("ibv_create_comp_cntr", context.get(), &attr);
    ASSERT_NE(cntr, nullptr);

    for (const auto& [verb, operand] : {std::pair{"ibv_inc_comp_cntr", 5},
                                        {"ibv_inc_err_comp_cntr", 5},
                                        {"ibv_set_comp_cntr", 1000},
                                        {"ibv_set_err_comp_cntr", 100},
                                        {"ibv_inc_comp_cntr", 10},
                                        {"ibv_inc_err_comp_cntr", 1}}) {
        EXPECT_EQ(call(verb, cntr, static_cast<std::uint64_t>(operand)), 0) << verb;
    }
    std::uint64_t value = 0;
    EXPECT_EQ(call("ibv_read_comp_cntr", cntr, &value), 0);
    EXPECT_EQ(value, 1010U);
    EXPECT_EQ(call("ibv_read_err_comp_cntr", cntr, &value), 0);
    EXPECT_EQ(value, 101U);

    auto qp = create_qp();
    abi::CompCntrAttachAttr sends{0, 1};
    EXPECT_EQ(call("ibv_qp_attach_comp_cntr", qp.get(), cntr, &sends), 0);
    EXPECT_EQ(call("ibv_destroy_comp_cntr", cntr), EBUSY);
    qp.reset();
    EXPECT_EQ(call("ibv_destroy_comp_cntr", cntr), 0);
}

}  // namespace
}  // namespace softib::test
