/* SPDX-License-Identifier: GPL-2.0 */
/* The names that the protocol takes from the RDMA core. The IBA fixes most values. */
#ifndef SHIM_RDMA_IB_VERBS_H
#define SHIM_RDMA_IB_VERBS_H

#include <linux/kernel.h>

enum ib_mtu { IB_MTU_256 = 1, IB_MTU_512, IB_MTU_1024, IB_MTU_2048, IB_MTU_4096 };

enum ib_port_state { IB_PORT_DOWN = 1, IB_PORT_INIT, IB_PORT_ARMED, IB_PORT_ACTIVE };

enum ib_port_phys_state {
	IB_PORT_PHYS_STATE_POLLING = 2,
	IB_PORT_PHYS_STATE_DISABLED,
	IB_PORT_PHYS_STATE_PORT_CONFIGURATION_TRAINING,
	IB_PORT_PHYS_STATE_LINK_UP,
};

enum ib_event_type {
	IB_EVENT_CQ_ERR,
	IB_EVENT_QP_FATAL,
	IB_EVENT_QP_REQ_ERR,
	IB_EVENT_QP_ACCESS_ERR,
	IB_EVENT_COMM_EST,
	IB_EVENT_SQ_DRAINED,
	IB_EVENT_PATH_MIG,
	IB_EVENT_PATH_MIG_ERR,
	IB_EVENT_DEVICE_FATAL,
	IB_EVENT_PORT_ACTIVE,
	IB_EVENT_PORT_ERR,
	IB_EVENT_LID_CHANGE,
	IB_EVENT_PKEY_CHANGE,
	IB_EVENT_SM_CHANGE,
	IB_EVENT_QP_LAST_WQE_REACHED = 16,
	IB_EVENT_CLIENT_REREGISTER,
	IB_EVENT_GID_CHANGE,
};

enum ib_qp_type {
	IB_QPT_SMI, IB_QPT_GSI, IB_QPT_RC, IB_QPT_UC, IB_QPT_UD, IB_QPT_XRC_INI = 9, IB_QPT_XRC_TGT,
};

enum ib_qp_state {
	IB_QPS_RESET, IB_QPS_INIT, IB_QPS_RTR, IB_QPS_RTS, IB_QPS_SQD, IB_QPS_SQE, IB_QPS_ERR,
};

enum ib_mig_state { IB_MIG_MIGRATED, IB_MIG_REARM, IB_MIG_ARMED };

enum ib_access_flags {
	IB_ACCESS_LOCAL_WRITE = 0x01,
	IB_ACCESS_REMOTE_WRITE = 0x02,
	IB_ACCESS_REMOTE_READ = 0x04,
	IB_ACCESS_REMOTE_ATOMIC = 0x08,
	IB_ACCESS_MW_BIND = 0x10,
	IB_ACCESS_ON_DEMAND = 0x40,
	IB_ACCESS_HUGETLB = 0x80,
	IB_ACCESS_OPTIONAL = 0x3ff00000,
	IB_ZERO_BASED = 0x20,
};

enum ib_wc_status {
	IB_WC_SUCCESS,
	IB_WC_LOC_LEN_ERR,
	IB_WC_LOC_QP_OP_ERR,
	IB_WC_LOC_PROT_ERR = 4,
	IB_WC_WR_FLUSH_ERR,
	IB_WC_MW_BIND_ERR,
	IB_WC_BAD_RESP_ERR,
	IB_WC_LOC_ACCESS_ERR,
	IB_WC_REM_INV_REQ_ERR,
	IB_WC_REM_ACCESS_ERR,
	IB_WC_REM_OP_ERR,
	IB_WC_RETRY_EXC_ERR,
	IB_WC_RNR_RETRY_EXC_ERR,
	IB_WC_GENERAL_ERR = 21,
};

enum ib_wc_opcode {
	IB_WC_SEND,
	IB_WC_RDMA_WRITE,
	IB_WC_RDMA_READ,
	IB_WC_COMP_SWAP,
	IB_WC_FETCH_ADD,
	IB_WC_BIND_MW,
	IB_WC_LOCAL_INV,
	IB_WC_REG_MR = 10,
	IB_WC_MASKED_COMP_SWAP,
	IB_WC_MASKED_FETCH_ADD,
	IB_WC_RECV = 0x80,
	IB_WC_RECV_RDMA_WITH_IMM,
};

enum ib_wc_flags { IB_WC_GRH = 1, IB_WC_WITH_IMM = 2 };

enum ib_qp_attr_mask {
	IB_QP_STATE = BIT(0),
	IB_QP_CUR_STATE = BIT(1),
	IB_QP_EN_SQD_ASYNC_NOTIFY = BIT(2),
	IB_QP_ACCESS_FLAGS = BIT(3),
	IB_QP_PKEY_INDEX = BIT(4),
	IB_QP_PORT = BIT(5),
	IB_QP_QKEY = BIT(6),
	IB_QP_AV = BIT(7),
	IB_QP_PATH_MTU = BIT(8),
	IB_QP_TIMEOUT = BIT(9),
	IB_QP_RETRY_CNT = BIT(10),
	IB_QP_RNR_RETRY = BIT(11),
	IB_QP_RQ_PSN = BIT(12),
	IB_QP_MAX_QP_RD_ATOMIC = BIT(13),
	IB_QP_ALT_PATH = BIT(14),
	IB_QP_MIN_RNR_TIMER = BIT(15),
	IB_QP_SQ_PSN = BIT(16),
	IB_QP_MAX_DEST_RD_ATOMIC = BIT(17),
	IB_QP_PATH_MIG_STATE = BIT(18),
	IB_QP_CAP = BIT(19),
	IB_QP_DEST_QPN = BIT(20),
	IB_QP_RATE_LIMIT = BIT(25),
};

struct ib_qp_attr {
	enum ib_qp_state qp_state, cur_qp_state;
	enum ib_mtu path_mtu;
	enum ib_mig_state path_mig_state;
	int qp_access_flags;
	u32 qkey, rq_psn, sq_psn, dest_qp_num, port_num, alt_port_num;
	u16 pkey_index, alt_pkey_index;
	u8 en_sqd_async_notify, sq_draining;
	u8 max_rd_atomic, max_dest_rd_atomic;
	u8 min_rnr_timer, timeout, alt_timeout, retry_cnt, rnr_retry;
};

#endif
