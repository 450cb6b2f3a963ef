// SPDX-License-Identifier: GPL-2.0
// The verbs of devices, PDs and MRs, and those that the provider lacks.
#include <endian.h>
#include <fcntl.h>

#include <fstream>
#include <string>

#include "fixture.hpp"

namespace softib::test {
namespace {

class DeviceTest : public ProviderTest {
protected:
    std::string sysfs(const std::string& file) const {
        std::string word;
        std::ifstream(std::string(context->device->ibdev_path) + "/" + file) >> word;
        return word;
    }

    long port_number(const std::string& file) const {
        return std::stol(sysfs("ports/1/" + file), nullptr, 0);
    }
};

std::size_t count_ring_mappings() {
    std::ifstream file("/proc/self/maps");
    std::size_t count = 0;
    for (std::string line; std::getline(file, line);) {
        count += line.find("uverbs") != std::string::npos;
    }
    return count;
}

TEST_F(DeviceTest, QueryDeviceAgreesWithSysfsAndKeepsToItsBuffer) {
    struct {
        ibv_device_attr attr;
        std::uint64_t guard = ~0ULL;
    } buffer{};
    ASSERT_EQ(ibv_query_device(context.get(), &buffer.attr), 0);
    std::string guid = sysfs("node_guid");
    std::erase(guid, ':');
    EXPECT_EQ(be64toh(buffer.attr.node_guid), std::stoull(guid, nullptr, 16));
    EXPECT_EQ(buffer.attr.phys_port_cnt, 1);
    EXPECT_EQ(buffer.guard, ~0ULL);
}

TEST_F(DeviceTest, ExtendedQueryAddsToThePlainOne) {
    ibv_device_attr_ex attr{};
    ASSERT_EQ(ibv_query_device_ex(context.get(), nullptr, &attr), 0);
    EXPECT_EQ(attr.orig_attr.node_guid, ibv_get_device_guid(context->device));
    EXPECT_EQ(std::uint32_t(attr.device_cap_flags_ex), attr.orig_attr.device_cap_flags);
    EXPECT_EQ(attr.phys_port_cnt_ex, 1U);
}

TEST_F(DeviceTest, QueryPortAgreesWithSysfs) {
    ibv_port_attr port{};
    ASSERT_EQ(ibv_query_port(context.get(), kPort, &port), 0);
    EXPECT_EQ(port.state, IBV_PORT_ACTIVE);
    EXPECT_EQ(port.link_layer, IBV_LINK_LAYER_INFINIBAND);
    EXPECT_EQ(port.lid, port_number("lid"));
    EXPECT_EQ(port.sm_lid, port_number("sm_lid"));
    EXPECT_EQ(port.phys_state, port_number("phys_state"));
    EXPECT_EQ(ibv_query_port(context.get(), kPort + 1, &port), EINVAL);
}

TEST_F(DeviceTest, PdOutlivesItsRegions) {
    ASSERT_EQ(ibv_dealloc_pd(pd.get()), EBUSY);
    EXPECT_EQ(ibv_dereg_mr(mr.release()), 0);
    EXPECT_EQ(ibv_dealloc_pd(pd.release()), 0);
}

TEST_F(DeviceTest, RegistrationReportsTheKernelsRefusal) {
    constexpr int kWithoutLocalWrite = IBV_ACCESS_REMOTE_WRITE;
    EXPECT_EQ(error_of(ibv_reg_mr(pd.get(), memory.data(), 1, kWithoutLocalWrite)), EINVAL);
}

TEST_F(DeviceTest, RegionAnswersAtItsIova) {
    constexpr std::uint64_t kIova = 0x70000;
    const auto alias = own(
        ibv_reg_mr_iova2(pd.get(), memory.data(), 64, kIova, kAccess | IBV_ACCESS_RELAXED_ORDERING),
        ibv_dereg_mr);
    const auto qp = create_ready_qp();
    memory[10] = 'x';
    ibv_sge destination = sge(100, 1);
    ibv_send_wr read{};
    read.opcode = IBV_WR_RDMA_READ;
    read.send_flags = IBV_SEND_SIGNALED;
    read.sg_list = &destination;
    read.num_sge = 1;
    read.wr.rdma = {kIova + 10, alias->rkey};
    ibv_send_wr* bad = nullptr;
    ASSERT_EQ(ibv_post_send(qp.get(), &read, &bad), 0);
    EXPECT_EQ(next_completion().status, IBV_WC_SUCCESS);
    EXPECT_EQ(memory[100], 'x');
}

TEST_F(DeviceTest, CloseReleasesItsDescriptors) {
    ibv_context* second = own(open_device(), ibv_close_device).release();
    const std::array descriptors{second->cmd_fd, second->async_fd};
    EXPECT_GT(second->num_comp_vectors, 0);
    ASSERT_EQ(ibv_close_device(second), 0);
    for (const int fd : descriptors) {
        EXPECT_EQ(fcntl(fd, F_GETFD), -1);
    }
}

TEST_F(DeviceTest, DestroyUnmapsRings) {
    auto qp = create_qp();
    EXPECT_EQ(count_ring_mappings(), 3U);
    qp.reset();
    cq.reset();
    EXPECT_EQ(count_ring_mappings(), 0U);
}

TEST_F(DeviceTest, ObjectsThatItLacksAreUnsupported) {
    ibv_context* device = context.get();
    ibv_srq_init_attr srq{};
    EXPECT_EQ(error_of(ibv_create_srq(pd.get(), &srq)), EOPNOTSUPP);
    ibv_xrcd_init_attr xrcd{};
    EXPECT_EQ(error_of(ibv_open_xrcd(device, &xrcd)), EOPNOTSUPP);
    ibv_cq_init_attr_ex extended_cq{};
    EXPECT_EQ(error_of(ibv_create_cq_ex(device, &extended_cq)), EOPNOTSUPP);
    ibv_qp_init_attr_ex extended_qp{};
    EXPECT_EQ(error_of(ibv_create_qp_ex(device, &extended_qp)), EOPNOTSUPP);
    ibv_qp_init_attr uc = qp_request(IBV_QPT_UC);
    EXPECT_EQ(error_of(ibv_create_qp(pd.get(), &uc)), EOPNOTSUPP);
    ibv_wq_init_attr wq{};
    EXPECT_EQ(error_of(ibv_create_wq(device, &wq)), EOPNOTSUPP);
    ibv_td_init_attr td{};
    EXPECT_EQ(error_of(ibv_alloc_td(device, &td)), EOPNOTSUPP);
    ibv_parent_domain_init_attr parent{};
    EXPECT_EQ(error_of(ibv_alloc_parent_domain(device, &parent)), EOPNOTSUPP);
    ibv_alloc_dm_attr dm{};
    EXPECT_EQ(error_of(ibv_alloc_dm(device, &dm)), EOPNOTSUPP);
    ibv_counters_init_attr counters{};
    EXPECT_EQ(error_of(ibv_create_counters(device, &counters)), EOPNOTSUPP);
    EXPECT_EQ(error_of(ibv_alloc_mw(pd.get(), IBV_MW_TYPE_1)), EOPNOTSUPP);
    EXPECT_EQ(error_of(ibv_alloc_null_mr(pd.get())), EOPNOTSUPP);
    EXPECT_EQ(error_of(ibv_reg_dmabuf_mr(pd.get(), 0, 1, 0, -1, 0)), EOPNOTSUPP);
    EXPECT_EQ(error_of(ibv_import_pd(device, pd->handle)), EOPNOTSUPP);
    EXPECT_EQ(error_of(ibv_import_mr(pd.get(), mr->handle)), EOPNOTSUPP);
}

TEST_F(DeviceTest, OperationsThatItLacksAreUnsupported) {
    const auto qp = create_qp(IBV_QPT_UD);
    EXPECT_EQ(ibv_qp_to_qp_ex(qp.get()), nullptr);
    const ibv_gid group{};
    EXPECT_EQ(ibv_attach_mcast(qp.get(), &group, 0xc000), EOPNOTSUPP);
    EXPECT_EQ(ibv_detach_mcast(qp.get(), &group, 0xc000), EOPNOTSUPP);
    ibv_ece ece{};
    EXPECT_EQ(ibv_query_ece(qp.get(), &ece), EOPNOTSUPP);
    ibv_qp_rate_limit_attr rate{};
    EXPECT_EQ(ibv_modify_qp_rate_limit(qp.get(), &rate), EOPNOTSUPP);
    ibv_qp_attr attr{};
    EXPECT_EQ(ibv_modify_qp(qp.get(), &attr, IBV_QP_RATE_LIMIT), EOPNOTSUPP);
    ibv_modify_cq_attr moderation{};
    EXPECT_EQ(ibv_modify_cq(cq.get(), &moderation), EOPNOTSUPP);
    EXPECT_EQ(ibv_resize_cq(cq.get(), 200), EOPNOTSUPP);
    ibv_values_ex values{};
    EXPECT_EQ(ibv_query_rt_values_ex(context.get(), &values), EOPNOTSUPP);
    EXPECT_EQ(ibv_rereg_mr(mr.get(), IBV_REREG_MR_CHANGE_ACCESS, nullptr, nullptr, 0, 0),
              IBV_REREG_MR_ERR_CMD);
}

}  // namespace
}  // namespace softib::test
