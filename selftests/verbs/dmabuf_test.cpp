// SPDX-License-Identifier: GPL-2.0
// Tests of MRs over the dma-bufs of udmabuf and of the system heap.
#include <fcntl.h>
#include <linux/dma-heap.h>
#include <linux/udmabuf.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "support/pair/failures.hpp"

namespace softib::test {
namespace {

constexpr size_t kSize = 2 << 20;
constexpr uint64_t kOffset = 3 * 4096 + 1000;
constexpr uint32_t kLength = 256 << 10;
// The RDMA core wants an iova and an offset at the same place in their pages.
constexpr uint64_t kIova = 0x7700000000 + kOffset;

Descriptor open_exporter(const char* path) {
    if (device().is_rxe() || access(path, R_OK | W_OK) != 0) {
        throw Skip(std::string("needs softib and ") + path);
    }
    return {open(path, O_RDWR | O_CLOEXEC), path};
}

Descriptor from_udmabuf(unsigned memfd_flags = 0) {
    const Descriptor exporter = open_exporter("/dev/udmabuf");
    const int fd = memfd_create("dmabuf", MFD_ALLOW_SEALING | memfd_flags);
    if (memfd_flags != 0 && (fd < 0 || fallocate(fd, 0, 0, kSize) != 0)) {
        close(fd);
        throw Skip("needs a huge page");
    }
    const Descriptor file(fd, "memfd_create");
    checked(ftruncate(fd, kSize), "ftruncate");
    checked(fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK), "F_ADD_SEALS");
    udmabuf_create wanted{static_cast<uint32_t>(fd), UDMABUF_FLAGS_CLOEXEC, 0, kSize};
    return {ioctl(exporter.get(), UDMABUF_CREATE, &wanted), "UDMABUF_CREATE"};
}

Descriptor from_system_heap() {
    dma_heap_allocation_data wanted{kSize, 0, O_RDWR | O_CLOEXEC, 0};
    checked(ioctl(open_exporter("/dev/dma_heap/system").get(), DMA_HEAP_IOCTL_ALLOC, &wanted),
            "DMA_HEAP_IOCTL_ALLOC");
    return {static_cast<int>(wanted.fd), "DMA_HEAP_IOCTL_ALLOC"};
}

ibv_mr* try_register(int fd, uint64_t offset, size_t length, unsigned access = kAllAccess) {
    return ibv_reg_dmabuf_mr(device().domain(), offset, length, kIova - kOffset + offset % kSize,
                             fd, static_cast<int>(access));
}

// An MR over a part of a dma-buf, and a shadow copy of the whole. A Piece counts from the MR's
// start.
class Buffer {
public:
    explicit Buffer(const Descriptor& dmabuf)
        : region_(checked(try_register(dmabuf.get(), kOffset, kLength), "ibv_reg_dmabuf_mr")),
          start_(mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_SHARED, dmabuf.get(), 0)) {
        check(start_ == MAP_FAILED ? errno : 0, "mmap");
        std::ranges::copy(shadow_, bytes().begin());
    }
    Buffer(const Buffer&) = delete;
    ~Buffer() { munmap(start_, kSize); }

    uint32_t rkey() const { return region_->rkey; }
    ibv_sge sge(Piece piece) const { return {kIova + piece.offset, piece.length, region_->lkey}; }
    void expect(Piece piece, const Bytes& data) {
        std::ranges::copy(data, &shadow_[kOffset + piece.offset]);
    }
    void store(Piece piece, const Bytes& data) {
        std::ranges::copy(data, &bytes()[kOffset + piece.offset]);
        expect(piece, data);
    }
    void verify() const { compare(bytes(), shadow_, "the dma-buf"); }

private:
    std::span<uint8_t> bytes() const { return {static_cast<uint8_t*>(start_), kSize}; }

    Region region_;
    void* start_;
    Bytes shadow_ = pattern(is_requester() ? 1000 : 1001, kSize);
};

void request_with(Connection& link, Buffer& buffer, const Transfer& transfer, uint32_t rkey) {
    Request request = link.request(transfer);
    request.sges = {buffer.sge(transfer.near[0])};
    RemoteBuffer{kIova + transfer.far[0].offset, rkey}.apply(request);
    if (transfer.fetches()) {
        buffer.expect(transfer.near[0], transfer.message());
    } else {
        buffer.store(transfer.near[0], transfer.message());
    }
    link.qp.post({request});
    link.expect_status(link.sends, transfer.id, IBV_WC_SUCCESS);
}

// Both sides of each transfer are in a dma-buf, whose descriptor may have been closed.
void run_each_opcode(Buffer& buffer) {
    Connection link({.memory = kLength - Memory::kMargin});
    Transfers transfers{link.plan(IBV_WR_ATOMIC_FETCH_AND_ADD, {8}),
                        link.plan(IBV_WR_ATOMIC_CMP_AND_SWP, {8})};
    for (const ibv_wr_opcode opcode : {IBV_WR_SEND, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ}) {
        transfers.insert(transfers.end(), {link.plan(opcode, {1}), link.plan(opcode, {30001})});
    }
    for (const Transfer& transfer : transfers) {
        if (is_responder() && transfer.fetches()) {
            buffer.store(transfer.far[0], transfer.message());
        } else if (is_responder() && transfer.is_send()) {
            link.qp.post_receive(transfer.id, {buffer.sge(transfer.far[0])});
        }
        const uint32_t rkey = channel().exchange(buffer.rkey());
        if (is_requester()) {
            request_with(link, buffer, transfer, rkey);
        } else {
            buffer.expect(transfer.far[0], transfer.outcome());
        }
        if (is_responder() && transfer.is_send()) {
            link.expect_status(link.receives, transfer.id, IBV_WC_SUCCESS);
        }
    }
    barrier();
    buffer.verify();
    link.verify();
}

PAIR_TEST(DmaBuf, OfUdmabufServesEachOpcode) {
    Buffer buffer(from_udmabuf());
    run_each_opcode(buffer);
}

PAIR_TEST(DmaBuf, OfTheSystemHeapServesEachOpcode) {
    Buffer buffer(from_system_heap());
    run_each_opcode(buffer);
}

// Some kernels' udmabuf maps huge pages wrongly, and softib must then refuse the buffer.
PAIR_TEST(DmaBuf, InAHugePageIsRightOrRefused) {
    const Descriptor dmabuf = from_udmabuf(MFD_HUGETLB);
    const int error = error_of(Region(try_register(dmabuf.get(), 0, kSize)).get());
    if (error == EOPNOTSUPP) {
        throw Skip("softib refuses this kernel's mapping of a huge page");
    }
    Buffer buffer(dmabuf);
    run_each_opcode(buffer);
}

PAIR_TEST(DmaBuf, IsKeptByItsMrAlone) {
    Connection link(small());
    const Region region(checked(try_register(from_udmabuf().get(), kOffset, kLength), "reg"));
    const RemoteBuffer theirs = channel().exchange(RemoteBuffer{kIova, region->rkey});
    const Transfer write = link.plan(IBV_WR_RDMA_WRITE, {5000});
    const Transfer read = link.plan(IBV_WR_RDMA_READ, {5000});
    for (const Transfer& transfer : {write, read}) {
        Request request = link.request(transfer);
        theirs.apply(request);
        link.qp.post({request});
        link.expect_status(link.sends, transfer.id, IBV_WC_SUCCESS);
    }
    link.memory.expect(read.near, write.message());
    barrier();
    link.verify();
}

PAIR_TEST(DmaBuf, IsReachedOnlyInsideItsMr) {
    const Buffer buffer(from_udmabuf());
    for (const uint64_t address : {kIova - 1, kIova + kLength - 99}) {
        Connection link(small());
        expect_no_access(link, link.plan(IBV_WR_RDMA_WRITE, {100}), {address, buffer.rkey()});
        buffer.verify();
    }
}

PAIR_TEST(DmaBuf, RegistrationChecksTheFileAndTheRange) {
    const Descriptor dmabuf = from_udmabuf();
    const auto error = [](int fd, uint64_t offset, size_t length, unsigned access = kAllAccess) {
        return error_of(Region(try_register(fd, offset, length, access)).get());
    };
    EXPECT_EQ(error(-1, 0, 1), EBADF);
    EXPECT_EQ(error(Descriptor(memfd_create("plain", 0), "memfd_create").get(), 0, 1), EINVAL);
    EXPECT_EQ(error(dmabuf.get(), 0, kSize), 0);
    EXPECT_EQ(error(dmabuf.get(), kSize - 1, 1), 0);
    EXPECT_EQ(error(dmabuf.get(), 0, kSize + 1), EINVAL);
    EXPECT_EQ(error(dmabuf.get(), kSize, 1), EINVAL);
    EXPECT_EQ(error(dmabuf.get(), UINT64_MAX, 2), EINVAL);
    EXPECT_EQ(error(dmabuf.get(), 0, 1, IBV_ACCESS_REMOTE_WRITE), EINVAL);
}

// libibverbs refuses a dma-buf's MR by itself, so only the second attempt reaches the module.
PAIR_TEST(DmaBuf, CannotBeReregistered) {
    const Region region(checked(try_register(from_udmabuf().get(), 0, kSize), "reg"));
    EXPECT_EQ(ibv_rereg_mr(region.get(), IBV_REREG_MR_CHANGE_ACCESS, nullptr, nullptr, 0, 0),
              IBV_REREG_MR_ERR_INPUT);

    uint8_t byte = 0;
    const Region plain(checked(ibv_reg_mr(device().domain(), &byte, 1, 0U), "ibv_reg_mr"));
    std::swap(plain->handle, region->handle);
    EXPECT_EQ(ibv_rereg_mr(plain.get(), IBV_REREG_MR_CHANGE_ACCESS, nullptr, nullptr, 0, 0),
              IBV_REREG_MR_ERR_CMD);
    EXPECT_EQ(errno, EOPNOTSUPP);
    std::swap(plain->handle, region->handle);
}

}  // namespace
}  // namespace softib::test
