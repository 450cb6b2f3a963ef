// SPDX-License-Identifier: GPL-2.0
// Opens the device, and creates, connects and posts to the QPs of the provider's tests.
#include "fixture.hpp"

#include <dlfcn.h>
#include <poll.h>

#include <chrono>
#include <filesystem>
#include <thread>

#include "support/verbs/setup.hpp"

namespace softib::test {
namespace {

void require(int error, const char* what) {
    if (error) {
        throw std::system_error(error, std::generic_category(), what);
    }
}

}  // namespace

bool eventually(const std::function<bool()>& condition) {
    using Clock = std::chrono::steady_clock;
    const auto deadline = Clock::now() + std::chrono::seconds(20);
    while (!condition()) {
        if (Clock::now() > deadline) {
            return false;
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return true;
}

bool readable(int fd) {
    pollfd request{fd, POLLIN, 0};
    return poll(&request, 1, 0) == 1;
}

int loaded_release() {
    Dl_info library{};
    dladdr(dlsym(RTLD_DEFAULT, "ibv_open_device"), &library);
    // The file is libibverbs.so.1.MINOR.RELEASE.PATCH.
    const std::string release = std::filesystem::canonical(library.dli_fname).stem().extension();
    return std::stoi(release.substr(1));
}

ibv_context* open_device() {
    const char* chosen = std::getenv("SOFTIB_DEVICE");
    return try_open_device(chosen ? chosen : "ib0");
}

ibv_qp_init_attr ProviderTest::qp_request(ibv_qp_type type) const {
    return {pd.get(), cq.get(), cq.get(), nullptr, {5, 3, 2, 2, 20}, type, 0};
}

ibv_ah_attr ProviderTest::own_address() const {
    ibv_port_attr port{};
    require(ibv_query_port(context.get(), kPort, &port), "ibv_query_port");
    ibv_ah_attr address{};
    address.port_num = kPort;
    address.dlid = port.lid;
    address.is_global = 1;
    address.grh.hop_limit = 9;
    require(ibv_query_gid(context.get(), kPort, 0, &address.grh.dgid) ? EIO : 0, "ibv_query_gid");
    return address;
}

Handle<ibv_qp> ProviderTest::create_qp(ibv_qp_type type) const {
    ibv_qp_init_attr request = qp_request(type);
    return own(ibv_create_qp(pd.get(), &request), ibv_destroy_qp);
}

ibv_qp_init_attr_ex ProviderTest::extended_request(ibv_qp_type type,
                                                   std::uint64_t operations) const {
    ibv_qp_init_attr_ex request{};
    request.send_cq = request.recv_cq = cq.get();
    request.cap = qp_request(type).cap;
    request.qp_type = type;
    request.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    request.pd = pd.get();
    request.send_ops_flags = operations;
    return request;
}

Handle<ibv_srq> ProviderTest::create_srq() const {
    ibv_srq_init_attr request{pd.get(), {3, 1, 0}};
    return own(ibv_create_srq(pd.get(), &request), ibv_destroy_srq);
}

ibv_qp_attr ProviderTest::attributes_for(const ibv_qp* peer) const {
    ibv_qp_attr attr{};
    attr.port_num = kPort;
    attr.qkey = kQkey;
    attr.qp_access_flags = kRemoteAccess;
    attr.ah_attr = own_address();
    attr.path_mtu = IBV_MTU_1024;
    attr.dest_qp_num = peer->qp_num;
    attr.rq_psn = attr.sq_psn = kPsn;
    attr.max_rd_atomic = 2;
    attr.max_dest_rd_atomic = 4;
    attr.min_rnr_timer = 12;
    attr.timeout = 18;
    attr.retry_cnt = 6;
    attr.rnr_retry = 7;
    return attr;
}

int ProviderTest::move_to(ibv_qp* qp, ibv_qp_state state, const ibv_qp* peer) const {
    return try_move_qp(qp, state, attributes_for(peer ? peer : qp),
                       mask_to_enter(qp->qp_type, state));
}

void ProviderTest::make_ready(ibv_qp* qp, const ibv_qp* peer) const {
    bring_qp_to(qp, IBV_QPS_RTS, attributes_for(peer ? peer : qp));
}

Handle<ibv_qp> ProviderTest::create_ready_qp(ibv_qp_type type) const {
    Handle<ibv_qp> qp = create_qp(type);
    make_ready(qp.get());
    return qp;
}

int ProviderTest::post_write(ibv_qp* qp, std::uint64_t id) {
    ibv_send_wr request{};
    request.wr_id = id;
    request.opcode = IBV_WR_RDMA_WRITE;
    request.send_flags = IBV_SEND_SIGNALED;
    ibv_send_wr* bad_wr = nullptr;
    return ibv_post_send(qp, &request, &bad_wr);
}

int ProviderTest::post_receive(ibv_qp* qp, std::uint64_t id) {
    ibv_recv_wr request{id, nullptr, nullptr, 0};
    ibv_recv_wr* bad_wr = nullptr;
    return ibv_post_recv(qp, &request, &bad_wr);
}

int ProviderTest::post_receive(ibv_srq* srq, std::uint64_t id) {
    ibv_recv_wr request{id, nullptr, nullptr, 0};
    ibv_recv_wr* bad_wr = nullptr;
    return ibv_post_srq_recv(srq, &request, &bad_wr);
}

ibv_async_event ProviderTest::next_event(ibv_context* source) {
    ibv_async_event event{};
    const bool arrived = eventually([&] { return readable(source->async_fd); });
    require(arrived && ibv_get_async_event(source, &event) == 0 ? 0 : ETIMEDOUT,
            "awaiting an event");
    return event;
}

ibv_sge ProviderTest::sge(std::size_t offset, std::uint32_t length) const {
    return {reinterpret_cast<std::uintptr_t>(&memory.at(offset)), length, mr->lkey};
}

ibv_wc ProviderTest::next_completion() const {
    ibv_wc completion{};
    const bool arrived = eventually([&] { return ibv_poll_cq(cq.get(), 1, &completion) == 1; });
    require(arrived ? 0 : ETIMEDOUT, "awaiting a completion");
    return completion;
}

}  // namespace softib::test
