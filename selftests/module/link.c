// SPDX-License-Identifier: GPL-2.0
/* Creates connected QPs for the test cases, and builds and posts their requests. */
#include "link.h"

#define PORT		1
#define MAX_INLINE	512
/* The ACK timeout is about 4 s, so that a busy host causes no connection to fail. */
#define ACK_TIMEOUT	20

static void dealloc_pd(void *pd)
{
	ib_dealloc_pd(pd);
}

static void destroy_cq(void *cq)
{
	ib_destroy_cq(cq);
}

static void free_cq(void *cq)
{
	ib_free_cq(cq);
}

static void destroy_srq(void *srq)
{
	ib_destroy_srq(srq);
}

static void destroy_qp(void *qp)
{
	ib_destroy_qp(qp);
}

static void dereg_mr(void *mr)
{
	ib_dereg_mr(mr);
}

static void handle_completion(struct ib_cq *cq, void *context)
{
	struct end *end = context;

	if (end->options.on_completion)
		end->options.on_completion(cq, end);
	atomic_inc(&end->notifications);
}

static void handle_event(struct ib_event *event, void *context)
{
	struct end *end = context;

	if (end->options.on_event)
		end->options.on_event(event, end);
	if (event->event == IB_EVENT_QP_LAST_WQE_REACHED && event->element.qp == end->qp)
		atomic_inc(&end->last_wqe_events);
	if (event->event == IB_EVENT_SRQ_LIMIT_REACHED && event->element.srq == end->srq)
		atomic_inc(&end->limit_events);
}

static void create_cq(struct end *end)
{
	struct ib_cq_init_attr attr = { .cqe = 8 * LINK_DEPTH };

	if (end->options.core_polls) {
		end->cq = require_pointer(ib_alloc_cq_any(end->device, end, attr.cqe,
							  end->options.poll_context));
		test_defer(free_cq, end->cq);
		return;
	}
	end->cq = require_pointer(ib_create_cq(end->device, handle_completion, NULL, end, &attr));
	test_defer(destroy_cq, end->cq);
}

static void create_srq(struct end *end)
{
	struct ib_srq_init_attr init = {
		.event_handler = handle_event,
		.srq_context = end,
		.attr = { .max_wr = LINK_DEPTH, .max_sge = 1 },
		.srq_type = IB_SRQT_BASIC,
	};

	end->srq = require_pointer(ib_create_srq(end->pd, &init));
	test_defer(destroy_srq, end->srq);
}

static struct ib_qp *create_qp(struct end *end)
{
	struct ib_qp_init_attr init = {
		.event_handler = handle_event,
		.qp_context = end,
		.send_cq = end->cq,
		.recv_cq = end->cq,
		.srq = end->srq,
		.cap = {
			.max_send_wr = LINK_DEPTH,
			.max_recv_wr = end->srq ? 0 : LINK_DEPTH,
			.max_send_sge = end->device->attrs.max_send_sge,
			.max_recv_sge = end->srq ? 0 : end->device->attrs.max_recv_sge,
			.max_inline_data = MAX_INLINE,
		},
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = end->options.type,
	};
	struct ib_qp *qp = require_pointer(ib_create_qp(end->pd, &init));

	test_defer(destroy_qp, qp);
	end->cap = init.cap;
	return qp;
}

static void connect_qp(struct end *end, struct ib_qp *qp, const struct ib_qp *peer)
{
	int to_init = IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_PORT;
	int to_rtr = IB_QP_STATE, to_rts = IB_QP_STATE | IB_QP_SQ_PSN;
	struct ib_qp_attr attr = {
		.port_num = PORT,
		.qkey = LINK_QKEY,
		.qp_access_flags = LINK_ACCESS,
		.ah_attr = end->path,
		.path_mtu = IB_MTU_4096,
		.dest_qp_num = peer->qp_num,
		.max_rd_atomic = end->device->attrs.max_qp_init_rd_atom,
		.max_dest_rd_atomic = end->device->attrs.max_qp_rd_atom,
		.min_rnr_timer = IB_RNR_TIMER_000_64,
		.timeout = ACK_TIMEOUT,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};

	if (qp->qp_type == IB_QPT_UD) {
		to_init |= IB_QP_QKEY;
	} else {
		to_init |= IB_QP_ACCESS_FLAGS;
		to_rtr |= IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN;
	}
	if (qp->qp_type == IB_QPT_RC) {
		to_rtr |= IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER;
		to_rts |= IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY |
			  IB_QP_MAX_QP_RD_ATOMIC;
	}
	attr.qp_state = IB_QPS_INIT;
	require_ok(ib_modify_qp(qp, &attr, to_init));
	attr.qp_state = IB_QPS_RTR;
	require_ok(ib_modify_qp(qp, &attr, to_rtr));
	attr.qp_state = IB_QPS_RTS;
	require_ok(ib_modify_qp(qp, &attr, to_rts));
}

static void open_end(struct end *end, struct ib_device *device, struct ib_device *peer,
		     const struct link_options *options)
{
	struct ib_port_attr peer_port;

	require_ok(ib_query_port(peer, PORT, &peer_port));
	require_equal(peer_port.state, IB_PORT_ACTIVE);
	end->path.type = RDMA_AH_ATTR_TYPE_IB;
	rdma_ah_set_dlid(&end->path, peer_port.lid);
	rdma_ah_set_port_num(&end->path, PORT);

	end->options = *options;
	end->device = device;
	end->buffer = test_alloc(LINK_BUFFER);
	test_fill(end->buffer, LINK_BUFFER);
	end->pd = require_pointer(ib_alloc_pd(device, 0));
	test_defer(dealloc_pd, end->pd);
	create_cq(end);
}

void link_add_qps(struct link *link, struct ib_qp **near, struct ib_qp **far)
{
	*near = create_qp(&link->near);
	*far = create_qp(&link->far);
	if (link->near.options.unconnected)
		return;
	connect_qp(&link->near, *near, *far);
	connect_qp(&link->far, *far, *near);
}

void link_renew(struct link *link)
{
	link_add_qps(link, &link->near.qp, &link->far.qp);
}

struct link *link_open(const struct link_options *options)
{
	struct link *link = test_alloc(sizeof(*link));

	open_end(&link->near, test_device, test_peer_device, options);
	open_end(&link->far, test_peer_device, test_device, options);
	if (options->srq)
		create_srq(&link->far);
	link_renew(link);
	return link;
}

struct link *link_open_rc(void)
{
	return link_open(&(struct link_options){ .type = IB_QPT_RC });
}

struct ib_mr *end_alloc_mr(struct end *end, u32 pages)
{
	struct ib_mr *mr = require_pointer(ib_alloc_mr(end->pd, IB_MR_TYPE_MEM_REG, pages));

	test_defer(dereg_mr, mr);
	return mr;
}

int end_map_buffer(struct end *end, struct ib_mr *mr)
{
	struct scatterlist sg;

	sg_init_one(&sg, end->buffer, LINK_BUFFER);
	if (ib_dma_map_sg(end->device, &sg, 1, DMA_BIDIRECTIONAL) != 1)
		return -EIO;
	return ib_map_mr_sg(mr, &sg, 1, NULL, SZ_4K) == 1 ? 0 : -EINVAL;
}

void end_register(struct end *end, struct ib_mr *mr, int access)
{
	struct request request;

	request_register(&request, mr, access);
	require_success(end_run(end, &request), IB_WC_REG_MR);
}

struct ib_mr *end_expose_buffer(struct end *end, int access)
{
	struct ib_mr *mr = end_alloc_mr(end, LINK_BUFFER / SZ_4K);

	require_ok(end_map_buffer(end, mr));
	end_register(end, mr, access);
	return mr;
}

struct ib_sge end_sge(const struct end *end, const void *memory, u32 length)
{
	return (struct ib_sge){ (uintptr_t)memory, length, end->pd->local_dma_lkey };
}

int end_post_recv(struct end *end, struct ib_qp *qp, void *memory, u32 length)
{
	struct ib_sge sge = end_sge(end, memory, length);
	struct ib_recv_wr wr = { .wr_id = (uintptr_t)memory, .sg_list = &sge, .num_sge = 1 };

	return end->srq ? ib_post_srq_recv(end->srq, &wr, NULL) : ib_post_recv(qp, &wr, NULL);
}

static void request_init(struct request *request, enum ib_wr_opcode opcode)
{
	memset(request, 0, sizeof(*request));
	request->wr.opcode = opcode;
	request->wr.send_flags = IB_SEND_SIGNALED;
}

void request_send(struct request *request, struct ib_sge sge)
{
	request_init(request, IB_WR_SEND);
	request->sge = sge;
	request->wr.sg_list = &request->sge;
	request->wr.num_sge = 1;
}

void request_rdma(struct request *request, enum ib_wr_opcode opcode, struct ib_sge sge,
		  u64 remote_addr, u32 rkey)
{
	request_send(request, sge);
	request->wr.opcode = opcode;
	request->rdma.remote_addr = remote_addr;
	request->rdma.rkey = rkey;
}

void request_atomic(struct request *request, enum ib_wr_opcode opcode, struct ib_sge sge,
		    u64 remote_addr, u32 rkey)
{
	request_send(request, sge);
	request->wr.opcode = opcode;
	request->atomic.remote_addr = remote_addr;
	request->atomic.rkey = rkey;
}

/* Each registration has a new key, as in the storage drivers. */
void request_register(struct request *request, struct ib_mr *mr, int access)
{
	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	request_init(request, IB_WR_REG_MR);
	request->reg.mr = mr;
	request->reg.key = mr->rkey;
	request->reg.access = access;
}

void request_invalidate(struct request *request, u32 key)
{
	request_init(request, IB_WR_LOCAL_INV);
	request->wr.ex.invalidate_rkey = key;
}

struct ib_wc end_next_completion(struct end *end)
{
	struct ib_wc wc;

	require_soon(ib_poll_cq(end->cq, 1, &wc) == 1);
	return wc;
}

struct ib_wc end_run(struct end *end, struct request *first)
{
	require_ok(ib_post_send(end->qp, &first->wr, NULL));
	return end_next_completion(end);
}

enum ib_wc_status end_rdma(struct end *end, enum ib_wr_opcode opcode, void *memory, u32 length,
			   u64 remote_addr, u32 rkey)
{
	struct request request;

	request_rdma(&request, opcode, end_sge(end, memory, length), remote_addr, rkey);
	return end_run(end, &request).status;
}
