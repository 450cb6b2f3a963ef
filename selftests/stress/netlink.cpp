// SPDX-License-Identifier: GPL-2.0
#include "netlink.hpp"

#include <libmnl/libmnl.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace softib::stress {
namespace {

struct Reader {
    size_t fixed;
    const Socket::Visitor& visit;
};

int read_reply(const nlmsghdr* reply, void* context) {
    const auto& [fixed, visit] = *static_cast<Reader*>(context);
    if (visit) {
        visit(parse({static_cast<const char*>(mnl_nlmsg_get_payload_offset(reply, fixed)),
                     static_cast<const char*>(mnl_nlmsg_get_payload_tail(reply))}));
    }
    return MNL_CB_OK;
}

int note_attribute(const nlattr* attribute, void* attributes) {
    static_cast<Attributes*>(attributes)
        ->emplace(mnl_attr_get_type(attribute),
                  std::string_view(static_cast<const char*>(mnl_attr_get_payload(attribute)),
                                   mnl_attr_get_payload_len(attribute)));
    return MNL_CB_OK;
}

}  // namespace

Message::Message(uint16_t type) {
    nlmsghdr header{};
    header.nlmsg_type = type;
    append(&header, sizeof(header));
}

void Message::append(const void* value, size_t size) {
    const size_t start = buffer_.size();
    buffer_.resize(start + MNL_ALIGN(size));
    std::memcpy(buffer_.data() + start, value, size);
}

Message& Message::bytes(uint16_t type, const void* value, size_t size) {
    const nlattr header{static_cast<uint16_t>(sizeof(nlattr) + size), type};
    append(&header, sizeof(header));
    append(value, size);
    return *this;
}

Message& Message::nest(uint16_t type, const std::function<void(Message&)>& fill) {
    const size_t start = buffer_.size();
    flag(type | NLA_F_NESTED);
    fill(*this);
    reinterpret_cast<nlattr*>(&buffer_[start])->nla_len = buffer_.size() - start;
    return *this;
}

Attributes parse(std::string_view nest) {
    Attributes attributes;
    mnl_attr_parse_payload(nest.data(), nest.size(), note_attribute, &attributes);
    return attributes;
}

std::string_view value_of(const Attributes& attributes, uint16_t type) {
    if (!attributes.contains(type)) {
        throw TestFailure("a reply lacks attribute " + std::to_string(type));
    }
    return attributes.lower_bound(type)->second;
}

// The lab is little-endian.
uint64_t number_of(const Attributes& attributes, uint16_t type) {
    const std::string_view value = value_of(attributes, type);
    uint64_t number = 0;
    std::memcpy(&number, value.data(), std::min(value.size(), sizeof(number)));
    return number;
}

Socket::Socket(int protocol)
    : descriptor_(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol), "a netlink socket") {}

int Socket::ask(Message message, uint16_t flags, const Visitor& visit) const {
    auto* header = reinterpret_cast<nlmsghdr*>(message.buffer_.data());
    header->nlmsg_len = message.buffer_.size();
    header->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
    if (send(descriptor_.get(), header, header->nlmsg_len, 0) < 0) {
        return errno;
    }
    Reader reader{message.fixed_, visit};
    alignas(nlmsghdr) std::array<char, 32768> replies;
    int result = MNL_CB_OK;
    while (result == MNL_CB_OK) {
        const ssize_t size = recv(descriptor_.get(), replies.data(), replies.size(), 0);
        result =
            size < 0 ? MNL_CB_ERROR : mnl_cb_run(replies.data(), size, 0, 0, read_reply, &reader);
    }
    return result == MNL_CB_ERROR ? errno : 0;
}

int Socket::dump(Message message, const Visitor& visit) const {
    return ask(std::move(message), NLM_F_DUMP, visit);
}

}  // namespace softib::stress
