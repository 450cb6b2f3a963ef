// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
// Derives each release's table of verbs from the newest, and measures that of a loaded library.
#include "abi/layout.hpp"

#include <algorithm>
#include <bit>

namespace softib {
namespace {

constexpr std::size_t kWord = sizeof(void*);

bool has_verb(const abi::Layout& layout, std::size_t offset) {
    return std::ranges::none_of(abi::kAddedVerbs, [&](const abi::AddedVerb& added) {
        return added.offset == offset && added.release > layout.release;
    });
}

// The number of slots that the layout's table has in front of `offset` in abi::Verbs.
std::size_t slots_before(const abi::Layout& layout, std::size_t offset) {
    std::size_t count = 0;
    for (std::size_t each = 0; each < offset; each += kWord) {
        count += has_verb(layout, each);
    }
    return count;
}

}  // namespace

VerbSlots table_of_verbs(const abi::Layout& layout, const abi::Verbs& verbs) {
    const auto newest = std::bit_cast<VerbSlots>(verbs);
    VerbSlots table{};
    for (std::size_t from = 0, to = 0; from < newest.size(); ++from) {
        if (has_verb(layout, from * kWord)) {
            table[to++] = newest[from];
        }
    }
    return table;
}

std::size_t context_offset(const abi::Layout& layout) {
    return layout.context_growth * kWord + offsetof(verbs_context, context) -
           offsetof(verbs_context, query_port);
}

// The library copies a table of distinct values to a scratch context, each word of which can serve
// as verbs_context::priv. That shows how long its table is, and where it puts post_send. The three
// buffers are several times as large as any release needs.
bool has_layout(abi::SetOps* set_ops, const abi::Layout& layout) {
    using Scratch = std::array<void*, 512>;
    Scratch table;
    Scratch context;
    Scratch priv{};
    for (void*& slot : table) {
        slot = static_cast<void*>(&slot);
    }
    context.fill(static_cast<void*>(priv.data()));
    set_ops(static_cast<void*>(context.data()), static_cast<void*>(table.data()));

    const std::size_t copied = priv.size() - std::ranges::count(priv, nullptr);
    const std::size_t post_send = context_offset(layout) + offsetof(ibv_context, ops.post_send);
    return copied == slots_before(layout, sizeof(abi::Verbs)) &&
           context[post_send / kWord] ==
               table[slots_before(layout, offsetof(abi::Verbs, post_send))];
}

}  // namespace softib
