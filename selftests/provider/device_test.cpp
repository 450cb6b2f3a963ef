// SPDX-License-Identifier: GPL-2.0
// Tests the verbs of devices, PDs and MRs, and that unsupported verbs fail.
#include <endian.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <set>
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

int unimport_mr(ibv_mr* mr) {
    ibv_unimport_mr(mr);
    return 0;
}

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
    EXPECT_EQ(attr.hca_core_clock, 1'000'000U);
    EXPECT_EQ(attr.completion_timestamp_mask, UINT64_MAX);
    EXPECT_EQ(attr.cq_mod_caps.max_cq_count, UINT16_MAX);
    EXPECT_EQ(attr.cq_mod_caps.max_cq_period, UINT16_MAX);
}

TEST_F(DeviceTest, QueryPortAgreesWithSysfs) {
    ibv_port_attr port{};
    ASSERT_EQ(ibv_query_port(context.get(), kPort, &port), 0);
    EXPECT_EQ(port.state, IBV_PORT_ACTIVE);
    EXPECT_EQ(port.link_layer, IBV_LINK_LAYER_INFINIBAND);
    EXPECT_EQ(port.lid, port_number("lid"));
    EXPECT_EQ(port.sm_lid, port_number("sm_lid"));
    EXPECT_EQ(port.phys_state, port_number("phys_state"));
    EXPECT_TRUE(port.port_cap_flags2 & IBV_PORT_LINK_SPEED_HDR_SUP) << port.port_cap_flags2;
    EXPECT_EQ(ibv_query_port(context.get(), kPort + 1, &port), EINVAL);
}

TEST_F(DeviceTest, PdOutlivesItsMrs) {
    ASSERT_EQ(ibv_dealloc_pd(pd.get()), EBUSY);
    EXPECT_EQ(ibv_dereg_mr(mr.release()), 0);
    EXPECT_EQ(ibv_dealloc_pd(pd.release()), 0);
}

TEST_F(DeviceTest, RegistrationReportsTheKernelsError) {
    constexpr int kWithoutLocalWrite = IBV_ACCESS_REMOTE_WRITE;
    EXPECT_EQ(error_of(ibv_reg_mr(pd.get(), memory.data(), 1, kWithoutLocalWrite)), EINVAL);
}

TEST_F(DeviceTest, MrIsAddressedByItsIova) {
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
    ibv_send_wr* bad_wr = nullptr;
    ASSERT_EQ(ibv_post_send(qp.get(), &read, &bad_wr), 0);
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

TEST_F(DeviceTest, ResizingKeepsOnlyOneOldHeaderMapped) {
    for (const int entries : {1000, 2000, 10}) {
        ASSERT_EQ(ibv_resize_cq(cq.get(), entries), 0);
        EXPECT_EQ(count_ring_mappings(), 2U);
    }
    cq.reset();
    EXPECT_EQ(count_ring_mappings(), 0U);
}

TEST_F(DeviceTest, ReregistrationMovesAnMrToAnotherPd) {
    auto other = own(ibv_alloc_pd(context.get()), ibv_dealloc_pd);
    constexpr int kChanges = IBV_REREG_MR_CHANGE_PD | IBV_REREG_MR_CHANGE_TRANSLATION;
    EXPECT_EQ(ibv_rereg_mr(mr.get(), kChanges, nullptr, &memory[8], 16, 0), IBV_REREG_MR_ERR_CMD);
    EXPECT_EQ(errno, EINVAL);
    ASSERT_EQ(ibv_rereg_mr(mr.get(), kChanges, other.get(), &memory[8], 16, 0), 0);
    EXPECT_EQ(own(ibv_import_mr(other.get(), mr->handle), unimport_mr)->length, 16U);
    EXPECT_EQ(ibv_dealloc_pd(pd.release()), 0);
    EXPECT_EQ(ibv_dealloc_pd(other.get()), EBUSY);
    mr.reset();
}

TEST_F(DeviceTest, ImportedObjectsAreTheSameOnesAndOutliveTheImport) {
    auto imported = own(ibv_import_device(dup(context->cmd_fd)), ibv_close_device);
    EXPECT_EQ(imported->num_comp_vectors, context->num_comp_vectors);
    ibv_pd* same_pd = ibv_import_pd(imported.get(), pd->handle);
    ASSERT_NE(same_pd, nullptr);
    EXPECT_EQ(error_of(ibv_import_mr(same_pd, mr->handle + 1000)), ENOENT);
    auto same_mr = own(ibv_import_mr(same_pd, mr->handle), unimport_mr);
    EXPECT_EQ(same_mr->lkey, mr->lkey);
    EXPECT_EQ(same_mr->rkey, mr->rkey);
    EXPECT_EQ(same_mr->length, mr->length);
    EXPECT_EQ(ibv_rereg_mr(same_mr.get(), IBV_REREG_MR_CHANGE_ACCESS, nullptr, nullptr, 0, 0),
              IBV_REREG_MR_ERR_INPUT);

    same_mr.reset();
    ibv_unimport_pd(same_pd);
    imported.reset();
    EXPECT_EQ(ibv_dereg_mr(mr.release()), 0);
    EXPECT_EQ(ibv_dealloc_pd(pd.release()), 0);
}

// An event holds a pointer into the importing process, so it must not go to the process that opened
// the device.
TEST_F(DeviceTest, ImporterGetsTheEventsOfItsOwnQueues) {
    const auto imported = own(ibv_import_device(dup(context->cmd_fd)), ibv_close_device);
    const auto own_pd = own(ibv_alloc_pd(imported.get()), ibv_dealloc_pd);
    const auto tiny = own(ibv_create_cq(imported.get(), 1, nullptr, nullptr, 0), ibv_destroy_cq);
    ibv_srq_init_attr srq_request{nullptr, {4, 1, 0}};
    const auto srq = own(ibv_create_srq(own_pd.get(), &srq_request), ibv_destroy_srq);
    ibv_qp_init_attr request = qp_request(IBV_QPT_RC);
    request.srq = srq.get();
    EXPECT_EQ(error_of(ibv_create_qp(pd.get(), &request)), EINVAL) << "objects of two contexts";
    request.send_cq = request.recv_cq = tiny.get();
    const auto qp = own(ibv_create_qp(own_pd.get(), &request), ibv_destroy_qp);
    make_ready(qp.get());

    // One message empties the SRQ, and its second completion overruns the CQ.
    ASSERT_EQ(post_receive(srq.get()), 0);
    ibv_srq_attr limit{0, 0, 1};
    ASSERT_EQ(ibv_modify_srq(srq.get(), &limit, IBV_SRQ_LIMIT), 0);
    ibv_send_wr send{};
    send.opcode = IBV_WR_SEND;
    send.send_flags = IBV_SEND_SIGNALED;
    ibv_send_wr* bad_wr = nullptr;
    ASSERT_EQ(ibv_post_send(qp.get(), &send, &bad_wr), 0);
    for (std::set<void*> silent{srq.get(), tiny.get(), qp.get()}; !silent.empty();) {
        ibv_async_event event = next_event(imported.get());
        silent.erase(event.element.qp);
        ibv_ack_async_event(&event);
    }
    EXPECT_FALSE(readable(context->async_fd));
}

TEST_F(DeviceTest, ForkedChildMayUseTheRingsAndEndWithoutHarm) {
    const auto qp = create_ready_qp();
    const pid_t child = fork();
    if (child == 0) {
        const bool posted = post_write(qp.get(), 1) == 0;
        _exit(posted && ibv_close_device(context.get()) == 0 ? 0 : 1);
    }
    int status = -1;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    EXPECT_EQ(status, 0);
    ASSERT_EQ(post_write(qp.get(), 2), 0);
    EXPECT_EQ(next_completion().wr_id, 1U);
    EXPECT_EQ(next_completion().wr_id, 2U);
}

TEST_F(DeviceTest, ObjectsThatItLacksAreUnsupported) {
    ibv_context* device = context.get();
    ibv_qp_init_attr raw = qp_request(IBV_QPT_RAW_PACKET);
    EXPECT_EQ(error_of(ibv_create_qp(pd.get(), &raw)), EOPNOTSUPP);
    ibv_wq_init_attr wq{};
    EXPECT_EQ(error_of(ibv_create_wq(device, &wq)), EOPNOTSUPP);
    ibv_rwq_ind_table_init_attr table{};
    EXPECT_EQ(error_of(ibv_create_rwq_ind_table(device, &table)), EOPNOTSUPP);
    ibv_flow_attr flow{};
    EXPECT_EQ(error_of(ibv_create_flow(create_qp(IBV_QPT_UD).get(), &flow)), EOPNOTSUPP);
    ibv_flow_action_esp_attr action{};
    EXPECT_EQ(error_of(ibv_create_flow_action_esp(device, &action)), EOPNOTSUPP);
    ibv_counters_init_attr counters{};
    EXPECT_EQ(error_of(ibv_create_counters(device, &counters)), EOPNOTSUPP);
    EXPECT_EQ(error_of(ibv_alloc_null_mr(pd.get())), EOPNOTSUPP);
}

TEST_F(DeviceTest, OperationsThatItLacksAreUnsupported) {
    const auto qp = create_qp(IBV_QPT_UD);
    ibv_ece ece{};
    EXPECT_EQ(ibv_query_ece(qp.get(), &ece), EOPNOTSUPP);
    ece.vendor_id = 1;
    EXPECT_EQ(ibv_set_ece(qp.get(), &ece), EOPNOTSUPP);
    ibv_qp_rate_limit_attr rate{};
    EXPECT_EQ(ibv_modify_qp_rate_limit(qp.get(), &rate), EOPNOTSUPP);
    ibv_qp_attr attr{};
    EXPECT_EQ(ibv_modify_qp(qp.get(), &attr, IBV_QP_RATE_LIMIT), EOPNOTSUPP);
}

}  // namespace
}  // namespace softib::test
