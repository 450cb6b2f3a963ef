// SPDX-License-Identifier: GPL-2.0
// Tests of device memory, and of the zero-based MRs and the windows that cover it.
#include "window.hpp"

namespace softib::test {
namespace {

using Allocation = Owned<ibv_dm, ibv_free_dm>;

constexpr size_t kSize = 40000;
constexpr uint64_t kOffset = 5000;
constexpr uint32_t kLength = 30000;
constexpr unsigned kAccess = kAllAccess | IBV_ACCESS_MW_BIND | IBV_ACCESS_ZERO_BASED;

ibv_dm* try_allocate(size_t length) {
    if (device().is_rxe()) {
        throw Skip("rxe has no device memory");
    }
    ibv_alloc_dm_attr wanted{length, 3, 0};
    return ibv_alloc_dm(device().context(), &wanted);
}

Bytes contents(ibv_dm* memory, size_t size = kSize) {
    Bytes bytes(size);
    check(ibv_memcpy_from_dm(bytes.data(), memory, 0, size), "ibv_memcpy_from_dm");
    return bytes;
}

// Device memory with seeded contents, an MR over its middle, and a shadow copy.
struct Buffer {
    Buffer() { check(ibv_memcpy_to_dm(memory.get(), 0, shadow.data(), kSize), "ibv_memcpy_to_dm"); }

    // @address counts from the start of the MR.
    std::span<uint8_t> at(size_t address, size_t length) {
        return std::span(shadow).subspan(kOffset + address, length);
    }
    void verify() const { compare(contents(memory.get()), shadow, "device memory"); }

    Bytes shadow = pattern(1000, kSize);
    Allocation memory{checked(try_allocate(kSize), "ibv_alloc_dm")};
    Region region{checked(ibv_reg_dm_mr(device().domain(), memory.get(), kOffset, kLength, kAccess),
                          "ibv_reg_dm_mr")};
};

void post_and_complete(Connection& link, const Request& request) {
    link.qp.post({request});
    link.expect_status(link.sends, request.id, IBV_WC_SUCCESS);
}

// Both sides may share one device, so only one of them allocates.
PAIR_TEST(DeviceMemory, IsAllocatedUpToItsStatedSize) {
    if (is_responder()) {
        return;
    }
    const size_t size = device().attributes().max_dm_size;
    EXPECT_EQ(error_of(try_allocate(0)), EINVAL);
    EXPECT_EQ(error_of(try_allocate(size + 1)), ENOMEM);
    for (const size_t parts : {1, 4, 1}) {
        std::vector<Allocation> all;
        while (all.size() < parts) {
            ibv_dm* memory = all.emplace_back(checked(try_allocate(size / parts), "alloc")).get();
            const Bytes data = pattern(all.size(), size / parts);
            compare(contents(memory, data.size()), Bytes(data.size()), "new device memory");
            check(ibv_memcpy_to_dm(memory, 0, data.data(), data.size()), "ibv_memcpy_to_dm");
        }
        EXPECT_EQ(error_of(try_allocate(1)), ENOMEM);
    }
}

PAIR_TEST(DeviceMemory, CopiesKeepInsideIt) {
    Buffer buffer;
    ibv_dm* memory = buffer.memory.get();
    Bytes data = pattern(1, 8);
    for (const auto& [offset, length] : std::initializer_list<std::pair<uint64_t, size_t>>{
             {kSize - 4, 5}, {kSize + 4, 0}, {UINT64_MAX - 3, 8}, {4, SIZE_MAX}}) {
        EXPECT_EQ(ibv_memcpy_to_dm(memory, offset, data.data(), length), EFAULT) << offset;
        EXPECT_EQ(ibv_memcpy_from_dm(data.data(), memory, offset, length), EFAULT) << offset;
    }
    EXPECT_EQ(ibv_memcpy_to_dm(memory, 2, data.data(), 4), EINVAL);
    EXPECT_EQ(ibv_memcpy_from_dm(data.data(), memory, 4, 7), EINVAL);
    EXPECT_EQ(ibv_memcpy_to_dm(memory, kSize - 8, data.data(), 8), 0);
    std::ranges::copy(pattern(1, 8), &buffer.shadow[kSize - 8]);
    buffer.verify();
    EXPECT_EQ(ibv_memcpy_from_dm(data.data(), memory, kOffset, 8), 0);
    compare(data, buffer.at(0, 8), "the copy");
}

// Each side directs requests at the other's device memory. Both make the same changes.
PAIR_TEST(DeviceMemory, IsTheTargetOfEachOpcode) {
    Connection link;
    Buffer buffer;
    const uint32_t rkey = channel().exchange(buffer.region->rkey);
    for (const auto& [opcode, address, length] : {std::tuple{IBV_WR_RDMA_WRITE, 0U, 9001U},
                                                  {IBV_WR_SEND, kLength - 7001, 7001},
                                                  {IBV_WR_ATOMIC_FETCH_AND_ADD, 8192, 8},
                                                  {IBV_WR_RDMA_READ, 0, kLength}}) {
        const Transfer transfer = link.plan(opcode, {length});
        const std::span<uint8_t> target = buffer.at(address, length);
        if (transfer.is_send()) {
            link.qp.post_receive(transfer.id, {{address, length, buffer.region->lkey}});
        }
        Request request = link.request(transfer);
        RemoteBuffer{address, rkey}.apply(request);
        barrier();
        post_and_complete(link, request);
        if (transfer.fetches()) {
            link.memory.expect(transfer.near, target);
        } else {
            std::ranges::copy(transfer.message(), target.begin());
        }
        if (transfer.is_send()) {
            link.expect_status(link.receives, transfer.id, IBV_WC_SUCCESS);
        } else if (is_atomic(opcode)) {
            *reinterpret_cast<uint64_t*>(target.data()) += request.compare_add;
        }
        barrier();
        buffer.verify();
        link.verify();
    }
}

PAIR_TEST(DeviceMemory, IsTheLocalBufferOfEachOpcode) {
    Connection link;
    Buffer buffer;
    for (const ibv_wr_opcode opcode :
         {IBV_WR_RDMA_READ, IBV_WR_ATOMIC_CMP_AND_SWP, IBV_WR_RDMA_WRITE, IBV_WR_SEND}) {
        const uint32_t length = is_atomic(opcode) ? 8 : 9004;
        const Transfer transfer = link.plan(opcode, {length});
        const uint64_t address = 4 * (transfer.id - 1);
        link.prepare_responder({transfer});
        if (is_requester()) {
            const Bytes message = transfer.message();
            std::ranges::copy(message, buffer.at(address, length).begin());
            if (!transfer.fetches()) {
                check(ibv_memcpy_to_dm(buffer.memory.get(), kOffset + address, message.data(),
                                       length),
                      "ibv_memcpy_to_dm");
            }
            Request request = link.request(transfer);
            request.sges = {{address, length, buffer.region->lkey}};
            post_and_complete(link, request);
        }
        barrier();
        if (is_responder()) {
            link.expect_arrival(transfer);
        }
        buffer.verify();
        link.verify();
    }
}

PAIR_TEST(DeviceMemory, IsReachedOnlyInsideItsMr) {
    const Buffer buffer;
    for (const uint64_t address : {UINT64_MAX, uint64_t{kLength - 99}}) {
        Connection link(small());
        expect_no_access(link, link.plan(IBV_WR_RDMA_WRITE, {100}), {address, buffer.region->rkey});
        buffer.verify();
    }
}

PAIR_TEST(DeviceMemory, ServesAWindow) {
    constexpr uint64_t kStart = 777;
    Connection link(small());
    Buffer buffer;
    const Owned<ibv_mw, free_window> window(
        checked(ibv_alloc_mw(device().domain(), IBV_MW_TYPE_2), "ibv_alloc_mw"));
    const uint32_t key = ibv_inc_rkey(window->rkey);
    link.qp.post({{.id = kLocalId,
                   .opcode = IBV_WR_BIND_MW,
                   .key = key,
                   .window = window.get(),
                   .binding = {buffer.region.get(), kStart, 5000, kRemoteAccess}}});
    expect_local(link, IBV_WC_BIND_MW, IBV_WC_SUCCESS);

    const Transfer write = link.plan(IBV_WR_RDMA_WRITE, {5000});
    Request request = link.request(write);
    channel().exchange(RemoteBuffer{kStart, key}).apply(request);
    post_and_complete(link, request);
    std::ranges::copy(write.message(), buffer.at(kStart, 5000).begin());
    expect_no_access(link, link.plan(IBV_WR_RDMA_WRITE, {1}), {kStart + 5000, key});
    buffer.verify();
}

PAIR_TEST(DeviceMemory, RegistrationChecksTheRangeAndTheFlags) {
    const Buffer buffer;
    const auto error = [&](uint64_t offset, size_t length, unsigned access = kAccess) {
        return error_of(
            Region(ibv_reg_dm_mr(device().domain(), buffer.memory.get(), offset, length, access))
                .get());
    };
    EXPECT_EQ(error(0, kSize), 0);
    EXPECT_EQ(error(1, kSize), EINVAL);
    EXPECT_EQ(error(UINT64_MAX, 2), EINVAL);
    EXPECT_EQ(error(0, kSize, kAllAccess), EINVAL);
    EXPECT_NE(error(0, kSize, kAccess | IBV_ACCESS_ON_DEMAND), 0);
}

PAIR_TEST(DeviceMemory, OutlivesItsMrs) {
    Buffer buffer;
    ASSERT_EQ(ibv_free_dm(buffer.memory.get()), EBUSY);
    buffer.verify();
    buffer.region.reset();
    EXPECT_EQ(ibv_free_dm(buffer.memory.release()), 0);
}

PAIR_TEST(DeviceMemory, IsSharedByImport) {
    Buffer buffer;
    const Device importer(
        device().port_config(),
        checked(ibv_import_device(dup(device().context()->cmd_fd)), "ibv_import_device"));
    ibv_dm* same =
        checked(ibv_import_dm(importer.context(), buffer.memory->handle), "ibv_import_dm");
    compare(contents(same), buffer.shadow, "imported device memory");
    buffer.shadow = pattern(1, kSize);
    EXPECT_EQ(ibv_memcpy_to_dm(same, 0, buffer.shadow.data(), kSize), 0);
    EXPECT_EQ(ibv_memcpy_to_dm(same, kSize, buffer.shadow.data(), 1), EFAULT);
    ibv_unimport_dm(same);
    buffer.verify();
}

}  // namespace
}  // namespace softib::test
