# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""RDMA WRITEs between the two HCAs of one guest: softib-lab run --guests 1 -- pytest-3"""

import random

import pytest
from pyverbs import enums
from pyverbs.addr import AHAttr
from pyverbs.cq import CQ
from pyverbs.device import Context
from pyverbs.mr import MR
from pyverbs.pd import PD
from pyverbs.qp import QP, QPAttr, QPCap, QPInitAttr
from pyverbs.wr import SGE, SendWR

SIZE = 65536
ACCESS = enums.IBV_ACCESS_LOCAL_WRITE | enums.IBV_ACCESS_REMOTE_WRITE


class End:
    """A QP and a memory region on one device."""

    def __init__(self, device: str) -> None:
        self.context = Context(name=device)
        self.pd = PD(self.context)
        self.cq = CQ(self.context, 4)
        self.mr = MR(self.pd, SIZE, ACCESS)
        self.qp = QP(self.pd, QPInitAttr(enums.IBV_QPT_RC, scq=self.cq, rcq=self.cq, cap=QPCap()))

    def connect(self, peer: "End") -> None:
        attributes = QPAttr()
        attributes.qp_access_flags = ACCESS
        attributes.dest_qp_num = peer.qp.qp_num
        attributes.ah_attr = AHAttr(dlid=peer.context.query_port(1).lid)
        attributes.timeout = 14
        attributes.retry_cnt = 7
        self.qp.to_rts(attributes)

    def write(self, data: bytes, address: int, rkey: int) -> int:
        """Returns the status of the completion."""
        self.mr.write(data, len(data))
        request = SendWR(opcode=enums.IBV_WR_RDMA_WRITE, num_sge=1,
                         sg=[SGE(self.mr.buf, len(data), self.mr.lkey)])
        request.set_wr_rdma(rkey, address)
        self.qp.post_send(request)
        completions = []
        while not completions:
            _, completions = self.cq.poll()
        return completions[0].status


@pytest.fixture
def pair() -> tuple[End, End]:
    near, far = End("ib0"), End("ib1")
    near.connect(far)
    far.connect(near)
    return near, far


@pytest.mark.parametrize("length", [1, 4097, SIZE])
def test_write_arrives(pair: tuple[End, End], length: int) -> None:
    near, far = pair
    data = random.Random(length).randbytes(length)
    assert near.write(data, far.mr.buf, far.mr.rkey) == enums.IBV_WC_SUCCESS
    assert far.mr.read(length, 0) == data


def test_wrong_key_is_refused(pair: tuple[End, End]) -> None:
    near, far = pair
    assert near.write(b"x", far.mr.buf, far.mr.rkey ^ 1) == enums.IBV_WC_REM_ACCESS_ERR
