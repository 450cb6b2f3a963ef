// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// An example of softib's direct verbs: a QP that is connected to itself runs VERIFY on a buffer,
// before and after one of its bits is flipped.
//
//     g++ -std=c++20 verify.cpp -o verify -lsoftibdv -libverbs -lz && ./verify ib0
#include <infiniband/softibdv.h>
#include <zlib.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

namespace {

void check(int error, const char* what) {
    if (error != 0) {
        std::fprintf(stderr, "%s: %s\n", what, std::strerror(error));
        std::exit(1);
    }
}

template <typename Object>
Object* checked(Object* object, const char* what) {
    check(object ? 0 : errno, what);
    return object;
}

ibv_context* open_device(const char* name) {
    ibv_device** device = checked(ibv_get_device_list(nullptr), "ibv_get_device_list");
    while (*device && std::strcmp(ibv_get_device_name(*device), name) != 0) {
        device++;
    }
    check(*device ? 0 : ENODEV, name);
    return checked(ibv_open_device(*device), "ibv_open_device");
}

ibv_qp* connect_to_itself(ibv_pd* pd, ibv_cq* cq) {
    ibv_qp_init_attr_ex wanted{};
    wanted.qp_type = IBV_QPT_RC;
    wanted.send_cq = wanted.recv_cq = cq;
    wanted.cap.max_send_wr = 1;
    wanted.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    wanted.pd = pd;
    ibv_qp* qp = checked(ibv_create_qp_ex(pd->context, &wanted), "ibv_create_qp_ex");

    ibv_port_attr port{};
    check(ibv_query_port(pd->context, 1, &port), "ibv_query_port");
    ibv_qp_attr attr{};
    attr.port_num = attr.ah_attr.port_num = 1;
    attr.qp_access_flags = IBV_ACCESS_REMOTE_READ;
    attr.ah_attr.dlid = port.lid;
    attr.path_mtu = port.active_mtu;
    attr.dest_qp_num = qp->qp_num;
    attr.max_rd_atomic = attr.max_dest_rd_atomic = 1;
    attr.timeout = 18;
    const auto enter = [&](ibv_qp_state state, int mask) {
        attr.qp_state = state;
        check(ibv_modify_qp(qp, &attr, IBV_QP_STATE | mask), "ibv_modify_qp");
    };
    enter(IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
    enter(IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                           IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
    enter(IBV_QPS_RTS, IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                           IBV_QP_MAX_QP_RD_ATOMIC);
    return qp;
}

void verify(ibv_qp* qp, const ibv_mr& region, uint32_t digest) {
    ibv_qp_ex* builder = ibv_qp_to_qp_ex(qp);
    ibv_wr_start(builder);
    builder->wr_flags = IBV_SEND_SIGNALED;
    check(softibdv_wr_verify(builder, region.rkey, reinterpret_cast<uintptr_t>(region.addr),
                             region.length, digest),
          "softibdv_wr_verify");
    check(ibv_wr_complete(builder), "ibv_wr_complete");

    ibv_wc completion{};
    int polled = 0;
    while (polled == 0) {
        polled = ibv_poll_cq(qp->send_cq, 1, &completion);
    }
    check(polled < 0 ? EIO : 0, "ibv_poll_cq");
    check(completion.status == IBV_WC_SUCCESS ? 0 : EIO, ibv_wc_status_str(completion.status));
    std::puts(completion.vendor_err == SOFTIBDV_VERIFY_MISMATCH ? "damaged" : "intact");
}

}  // namespace

int main(int argc, char** argv) {
    ibv_context* context = open_device(argc > 1 ? argv[1] : "ib0");
    softibdv_context device{};
    check(softibdv_query_device(context, &device), "softibdv_query_device");
    check(device.capabilities & SOFTIBDV_CAP_VERIFY ? 0 : EOPNOTSUPP, "VERIFY");

    std::vector<Bytef> data(1 << 20, 0x5a);
    ibv_pd* pd = checked(ibv_alloc_pd(context), "ibv_alloc_pd");
    ibv_cq* cq = checked(ibv_create_cq(context, 1, nullptr, nullptr, 0), "ibv_create_cq");
    const ibv_mr* region = checked(
        ibv_reg_mr(pd, data.data(), data.size(), IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ),
        "ibv_reg_mr");
    ibv_qp* qp = connect_to_itself(pd, cq);
    check(softibdv_set_qp_ceiling(qp, 1'000'000), "softibdv_set_qp_ceiling");

    const uint32_t digest = crc32(0, data.data(), data.size());
    verify(qp, *region, digest);
    data[12345] ^= 1;
    verify(qp, *region, digest);
}
