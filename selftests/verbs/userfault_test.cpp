// SPDX-License-Identifier: GPL-2.0
// Tests of page faults that a userfaultfd answers late, or never.
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <future>

#include "on_demand.hpp"

namespace softib::test {
namespace {

Descriptor open_userfaultfd() {
    const auto opened = static_cast<int>(syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK));
    if (opened < 0) {
        throw Skip("needs userfaultfd, and the right to use it");
    }
    return {opened, "userfaultfd"};
}

// An on-demand MR over one page, whose fault only serve() ends.
class UserfaultPage {
public:
    UserfaultPage() {
        uffdio_api api{.api = UFFD_API, .features = 0, .ioctls = 0};
        checked(ioctl(faults_.get(), UFFDIO_API, &api), "UFFDIO_API");
        uffdio_register wanted{{sge().addr, kPageSize}, UFFDIO_REGISTER_MODE_MISSING, 0};
        checked(ioctl(faults_.get(), UFFDIO_REGISTER, &wanted), "UFFDIO_REGISTER");
    }

    ibv_sge sge(uint32_t length = kPageSize) const {
        return sge_of(*region, bytes().data(), length);
    }
    std::span<uint8_t> bytes() const { return page_.bytes(); }
    int descriptor() const { return faults_.get(); }
    void await_fault() const { await_readable(faults_.get(), "a page fault"); }
    // A fault that was not read is withdrawn when its thread is killed.
    void await_no_fault() const {
        await("the end of the fault", [&] { return !readable(faults_.get(), {}); });
    }

    void serve(const Bytes& contents) const {
        uffdio_copy copy{sge().addr, reinterpret_cast<uintptr_t>(contents.data()), kPageSize, 0, 0};
        checked(ioctl(faults_.get(), UFFDIO_COPY, &copy), "UFFDIO_COPY");
    }

private:
    Pages page_{kPageSize};
    Descriptor faults_ = open_userfaultfd();

public:
    Region region = register_range(bytes().data(), kPageSize);
};

// The fault outlasts all of the requester's timeouts, which keepalives or RNR NAKs must prevent.
PAIR_TEST(Userfaults, PeerWaitsForALateAnswer) {
    for (const ibv_wr_opcode opcode : {IBV_WR_RDMA_READ, IBV_WR_RDMA_WRITE}) {
        Connection link({.memory = size_t{8} * kPageSize,
                         .timeout = 15,
                         .retries = static_cast<uint8_t>(scaled(1, 7))});
        const UserfaultPage page;
        const Transfer transfer = link.plan(opcode, {kPageSize});
        const ibv_sge theirs = channel().exchange(page.sge());
        if (is_requester()) {
            Request request = link.request(transfer);
            request.remote_address = theirs.addr;
            request.rkey = theirs.lkey;
            link.qp.post({request});
            link.expect_done(transfer);
        } else {
            page.await_fault();
            std::this_thread::sleep_for(std::chrono::milliseconds(600));
            page.serve(opcode == IBV_WR_RDMA_READ ? transfer.message() : Bytes(kPageSize));
        }
        barrier();
        if (is_responder()) {
            compare(page.bytes(), transfer.message(), "the page");
        }
        link.verify();
    }
}

PAIR_TEST(Userfaults, OneThatNeverEndsHoldsUpNoOtherQp) {
    const UserfaultPage page;
    std::array<Copier, 8> stuck;
    for (Copier& copier : stuck) {
        copier.start_write(page.sge(), Bytes(kPageSize));
    }
    page.await_fault();
    Connection link({.on_demand = true});
    link.run(link.plan_each_opcode({3000}));
    // The fault holds no lock of the address space either.
    map_over(Pages(kPageSize).bytes().data(), kPageSize);
    for (const Copier& copier : stuck) {
        EXPECT_FALSE(copier.sends.poll());
    }
}

PAIR_TEST(Userfaults, EndWithTheirQp) {
    const UserfaultPage page;
    for (const ibv_qp_state state : {IBV_QPS_ERR, IBV_QPS_RESET, IBV_QPS_UNKNOWN}) {
        Copier copier;
        copier.start(IBV_WR_RDMA_WRITE, page.sge(), copier.pinned(kPageSize));
        page.await_fault();
        if (state == IBV_QPS_UNKNOWN) {
            copier.qp.destroy();
        } else {
            copier.qp.move(state);
        }
        page.await_no_fault();
    }
}

PAIR_TEST(Userfaults, EndWithTheirMr) {
    UserfaultPage page;
    Copier copier;
    const ibv_sge range = page.sge();
    copier.start(IBV_WR_RDMA_READ, copier.pinned(kPageSize), range);
    page.await_fault();
    check(ibv_dereg_mr(page.region.release()), "ibv_dereg_mr");
    EXPECT_EQ(copier.sends.next().status, IBV_WC_REM_ACCESS_ERR);
    page.await_no_fault();
}

// For a script, which meanwhile kills the process or removes the device. A child keeps the
// userfaultfd open, so that the faults do not end with this process's descriptors.
TEST(Stuck, UntilTheDeviceIsRemoved) {
    const UserfaultPage page;
    Copier copier;
    copier.start_write(page.sge(), Bytes(kPageSize));
    page.await_fault();
    auto advice = std::async(std::launch::async, [range = page.sge(), pd = device().domain()] {
        ibv_sge list = range;
        return ibv_advise_mr(pd, IBV_ADVISE_MR_ADVICE_PREFETCH, IBV_ADVISE_MR_FLAG_FLUSH, &list, 1);
    });
    const pid_t keeper = checked(fork(), "fork");
    if (keeper == 0) {
        fcntl(page.descriptor(), F_SETFD, 0);
        close_range(0, STDERR_FILENO, 0);
        execlp("sleep", "sleep", "300", nullptr);
        _exit(1);
    }
    std::printf("the faults are stuck, and process %d keeps them so\n", keeper);
    std::fflush(stdout);
    device().await_event(IBV_EVENT_DEVICE_FATAL);
    EXPECT_EQ(advice.get(), EIO);
}

}  // namespace
}  // namespace softib::test
