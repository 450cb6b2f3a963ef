// SPDX-License-Identifier: GPL-2.0
// Resolves page faults after a seeded delay, and invalidates pages.
#include "pager.hpp"

namespace softib::sim {

softib_page_fault* Pager::start(const softib_odp_access* access, u32 length, softib_task* task) {
    auto& table = *static_cast<PageTable*>(access->table);
    Pager& pager = table.pager;
    Simulation& sim = pager.host.sim;
    if (sim.random.chance(pager.allocation_failure)) {
        return nullptr;
    }
    const auto fault = std::make_shared<Fault>(
        Fault{{SOFTIB_PAGE_FAULT_PENDING}, table.shared_from_this(), *access, length, task});
    pager.faults_[fault.get()] = fault;
    if (pager.latency != kNever) {
        sim.at(sim.now() + pager.draw_latency(), [&pager, weak = std::weak_ptr(fault)] {
            if (const auto pending = weak.lock()) {
                pager.resolve(*pending);
            }
        });
    }
    return fault.get();
}

void Pager::put(softib_page_fault* fault) {
    static_cast<Fault*>(fault)->table->pager.faults_.erase(fault);
}

void Pager::randomize() {
    Random& random = host.sim.random;
    pages_new_regions = true;
    latency = random.one_of({Time{0}, 50 * kMicrosecond, 2 * kMillisecond});
    slow_share = random.one_of({0.0, 0.0, 0.03});
    minimal_share = random.one_of({0.0, 0.5, 1.0});
    allocation_failure = random.one_of({0.0, 0.05});
    invalidation = random.one_of({0.0, 0.3, 0.7});
    longest_residence = random.one_of({200 * kMicrosecond, 20 * kMillisecond});
}

Time Pager::draw_latency() {
    Random& random = host.sim.random;
    return random.chance(slow_share) ? random.between(20 * kMillisecond, 400 * kMillisecond)
                                     : random.between(latency / 2, latency);
}

void Pager::resolve(Fault& fault) {
    const softib_odp_access& access = fault.access;
    const bool is_resolved = fault.table->populate(access.address, access.length, access.is_write);
    if (is_resolved && !host.sim.random.chance(minimal_share)) {
        fault.table->populate(access.address, fault.length, access.is_write);
    }
    fault.state = is_resolved ? SOFTIB_PAGE_FAULT_RESOLVED : SOFTIB_PAGE_FAULT_FAILED;
    host.ring(*fault.task);
}

PageTable::PageTable(Pager& pager, uint64_t address, std::span<Bytes> storage,
                     std::span<void*> pages)
    : softib_page_table{},
      pager(pager),
      address_(address),
      storage_(storage),
      pages_(pages),
      mappings_(pages.size(), Mapping::kWritable) {
    xa_init_flags(&leaves, 0);
    base = address - address % SOFTIB_LEAF_SPAN;
}

unsigned long& PageTable::entry(size_t page) {
    const uint64_t address = address_ + page * PAGE_SIZE;
    const unsigned long index = softib_leaf_index(this, address);
    softib_page_leaf& leaf = leaves_[index];
    xa_store(&leaves, index, &leaf, GFP_KERNEL);
    return leaf.entries[softib_entry_index(address)];
}

bool PageTable::populate(uint64_t address, uint32_t length, bool is_write) {
    const size_t end = DIV_ROUND_UP(address - address_ + length, PAGE_SIZE);
    if (pages_.empty()) {
        return false;
    }
    if (address < address_ || end > pages_.size()) {
        pager.host.sim.fail("a page fault reaches beyond its region");
        return false;
    }
    for (size_t page = (address - address_) / PAGE_SIZE; page < end; page++) {
        if (mappings_[page] == Mapping::kHole ||
            (is_write && mappings_[page] == Mapping::kReadOnly)) {
            return false;
        }
        if (!entry(page) && pager.host.sim.random.chance(pager.invalidation)) {
            invalidate_later(page);
        }
        entry(page) |=
            reinterpret_cast<uintptr_t>(pages_[page]) | (is_write ? SOFTIB_PAGE_WRITABLE : 0);
    }
    return true;
}

void PageTable::invalidate_later(size_t page) {
    Simulation& sim = pager.host.sim;
    sim.at(sim.now() + sim.random.between(0, pager.longest_residence),
           [weak = weak_from_this(), page] {
               if (const auto table = weak.lock(); table && !table->pages_.empty()) {
                   table->invalidate(page);
               }
           });
}

void PageTable::invalidate(size_t page) {
    pager.host.recall();
    entry(page) = 0;
    if (!is_pinned) {
        storage_[page] = Bytes(storage_[page]);
        pages_[page] = storage_[page].data();
    }
}

void PageTable::invalidate_all() {
    for (size_t page = 0; page < pages_.size(); page++) {
        invalidate(page);
    }
}

void PageTable::remap(size_t page, Mapping mapping) {
    invalidate(page);
    mappings_.at(page) = mapping;
}

}  // namespace softib::sim
