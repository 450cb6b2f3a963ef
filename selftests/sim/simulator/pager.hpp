// SPDX-License-Identifier: GPL-2.0
// A substitute for the verbs layer's on-demand paging: page tables, page faults and invalidations.
#pragma once

#include "node.hpp"

namespace softib::sim {

class PageTable;

// Resolves the page faults of one HCA.
class Pager {
public:
    explicit Pager(Node& host) : host(host) {}

    // These two are the HCA's start_page_fault and put_page_fault.
    static softib_page_fault* start(const softib_odp_access* access, u32 length, softib_task* task);
    static void put(softib_page_fault* fault);

    // Makes all later regions on-demand, with seeded latencies and invalidations.
    void randomize();
    // The faults that QPs have started, and have not put yet.
    size_t faults_in_use() const { return faults_.size(); }

    Node& host;
    bool pages_new_regions = false;
    // A fault takes from half of this time to all of it. With kNever, it does not end.
    Time latency = 100 * kMicrosecond;
    // The share of faults that outlast the time for which RC holds packets.
    double slow_share = 0;
    // The share of faults that bring in only the pages of the access itself.
    double minimal_share = 0;
    double allocation_failure = 0;
    // The chance that a page which a fault has brought in is invalidated again, and how soon.
    double invalidation = 0;
    Time longest_residence = kMillisecond;

private:
    struct Fault : softib_page_fault {
        std::shared_ptr<PageTable> table;
        softib_odp_access access;
        uint32_t length;
        softib_task* task;
    };

    Time draw_latency();
    void resolve(Fault& fault);

    std::map<const softib_page_fault*, std::shared_ptr<Fault>> faults_;
};

// The page table of one on-demand region. Its pages are numbered from zero, and start out absent.
class PageTable : public softib_page_table, public std::enable_shared_from_this<PageTable> {
public:
    // What the process has mapped at a page.
    enum class Mapping { kWritable, kReadOnly, kHole };

    // @address is the process's address of the first page. @pages points into @storage.
    PageTable(Pager& pager, uint64_t address, std::span<Bytes> storage, std::span<void*> pages);
    PageTable(const PageTable&) = delete;
    PageTable& operator=(const PageTable&) = delete;
    ~PageTable() { xa_destroy(&leaves); }

    // Makes a range present, and writable only if @is_write. False if the mapping forbids that.
    bool populate(uint64_t address, uint32_t length, bool is_write);
    // Also moves the page unless it is pinned, so that ASan detects a use of its old address.
    void invalidate(size_t page);
    void invalidate_all();
    void remap(size_t page, Mapping mapping);
    // Called when the region is deregistered. Its faults then fail.
    void close() { pages_ = {}; }

    Pager& pager;
    bool is_pinned = false;

private:
    unsigned long& entry(size_t page);
    void invalidate_later(size_t page);

    uint64_t address_;
    std::span<Bytes> storage_;
    std::span<void*> pages_;
    std::vector<Mapping> mappings_;
    std::map<unsigned long, softib_page_leaf> leaves_;
};

}  // namespace softib::sim
