// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// A ring of WQEs or CQEs in memory that is shared with the module. softib-abi.h defines the layout.
#pragma once

#include <rdma/softib-abi.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace softib {

// Owns the mapping of one ring.
class Ring {
public:
    using Word = std::atomic_ref<std::uint32_t>;

    Ring() = default;
    Ring(const Ring&) = delete;
    Ring& operator=(const Ring&) = delete;
    ~Ring() {
        if (header_) {
            munmap(pages_, size_);
        }
    }

    // Returns zero or an errno: EPROTO if the ring cannot hold entries of `entry_size` bytes.
    int map(int fd, const softib_ring_info& info, std::size_t entry_size) {
        const std::uint64_t needed = sizeof *header_ + std::uint64_t{info.entries} * info.stride;
        if (!std::has_single_bit(info.entries) || info.stride < entry_size ||
            info.stride % alignof(std::uint64_t) != 0 || info.mmap_size < needed ||
            info.mmap_offset % sizeof *header_ != 0) {
            return EPROTO;
        }
        // A small ring may share its page with others.
        const std::size_t before = info.mmap_offset % sysconf(_SC_PAGESIZE);
        void* memory = mmap(nullptr, before + info.mmap_size, PROT_READ | PROT_WRITE, MAP_SHARED,
                            fd, static_cast<off_t>(info.mmap_offset - before));
        if (memory == MAP_FAILED) {
            return errno;
        }
        pages_ = static_cast<std::byte*>(memory);
        size_ = before + info.mmap_size;
        header_ = reinterpret_cast<softib_ring_header*>(pages_ + before);
        mask_ = info.entries - 1;
        stride_ = info.stride;
        return 0;
    }

    // Resizes a ring in two steps: the module offers a new ring, which this maps, and then the
    // resize is committed. `command(step, response)` sends the resizing verb. The old ring is
    // unchanged after a failure, and marked dead after a success.
    template <class Command>
    int map_resized(int fd, std::size_t entry_size, Command command) {
        softib_resize_resp offer{};
        if (const int error = command(softib_resize_req{SOFTIB_RESIZE_OFFER, 0}, offer)) {
            return error;
        }
        if (const int error = map(fd, offer.ring, entry_size)) {
            return error;
        }
        return command(softib_resize_req{SOFTIB_RESIZE_COMMIT, 0}, offer);
    }

    // Unmaps every page except the one with the header.
    void unmap_entries() {
        const std::size_t page = sysconf(_SC_PAGESIZE);
        if (size_ > page && munmap(pages_ + page, size_ - page) == 0) {
            size_ = page;
        }
    }

    void swap(Ring& other) noexcept {
        std::swap(header_, other.header_);
        std::swap(pages_, other.pages_);
        std::swap(size_, other.size_);
        std::swap(mask_, other.mask_);
        std::swap(stride_, other.stride_);
    }

    // Null until the ring is mapped.
    softib_ring_header* header() const { return header_; }
    std::uint32_t entries() const { return mask_ + 1; }

    Word producer() const { return Word(header_->producer); }
    Word consumer() const { return Word(header_->consumer); }
    Word flags() const { return Word(header_->flags); }
    Word arm() const { return Word(header_->arm); }

    template <class Entry>
    Entry& at(std::uint32_t index) const {
        auto* entries = reinterpret_cast<std::byte*>(header_ + 1);
        return *reinterpret_cast<Entry*>(entries + std::size_t{index & mask_} * stride_);
    }

private:
    softib_ring_header* header_ = nullptr;
    std::uint32_t mask_ = 0;
    std::uint32_t stride_ = 0;
    std::byte* pages_ = nullptr;  // the mapping
    std::size_t size_ = 0;
};

}  // namespace softib
