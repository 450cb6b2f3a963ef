// SPDX-License-Identifier: GPL-2.0
// Builds netlink requests and reads the attributes of replies, with libmnl.
#include "netlink/message.hpp"

#include <libmnl/libmnl.h>

#include <string>

#include "util/error.hpp"

namespace softib::netlink {
namespace {

// Returns the first attribute for which `matches` is true, or null. libmnl's own loops are macros
// that do not compile as C++.
template <typename Predicate>
const nlattr* find_attribute(std::string_view attributes, Predicate matches) {
    const auto bytes_from = [&](const nlattr* at) {
        return static_cast<int>(attributes.data() + attributes.size() -
                                reinterpret_cast<const char*>(at));
    };
    for (const auto* at = reinterpret_cast<const nlattr*>(attributes.data());
         mnl_attr_ok(at, bytes_from(at)); at = mnl_attr_next(at)) {
        if (matches(at)) {
            return at;
        }
    }
    return nullptr;
}

}  // namespace

Request::Request(uint16_t type) : buffer_(MNL_NLMSG_HDRLEN) {
    mnl_nlmsg_put_header(buffer_.data())->nlmsg_type = type;
}

Request& Request::put_header(const void* bytes, size_t size) {
    buffer_.resize(buffer_.size() + MNL_ALIGN(size));
    std::memcpy(mnl_nlmsg_put_extra_header(header(), size), bytes, size);
    if (fixed_header_size_ == 0) {
        fixed_header_size_ = size;
    }
    return *this;
}

Request& Request::put_string(uint16_t attribute, std::string_view text) {
    return put_bytes(attribute, std::string(text).c_str(), text.size() + 1);
}

Request& Request::put_bytes(uint16_t attribute, const void* bytes, size_t size) {
    if (size > UINT16_MAX - MNL_ATTR_HDRLEN) {
        throw Error("a value of {} bytes is too long", size);
    }
    buffer_.resize(buffer_.size() + MNL_ATTR_HDRLEN + MNL_ALIGN(size));
    mnl_attr_put(header(), attribute, size, bytes);
    return *this;
}

Request& Request::put_nested(uint16_t attribute, const std::function<void(Request&)>& fill) {
    // The buffer moves as it grows, so a pointer to the nest would not stay valid.
    const size_t start = buffer_.size();
    put_flag(attribute | NLA_F_NESTED);
    fill(*this);
    mnl_attr_nest_end(header(), reinterpret_cast<nlattr*>(&buffer_[start]));
    return *this;
}

void Request::replace_string(uint16_t attribute, std::string_view text) {
    const std::string_view old = attributes().bytes(attribute);
    const auto payload = buffer_.begin() + (old.data() - buffer_.data());
    buffer_.erase(payload - MNL_ATTR_HDRLEN, payload + static_cast<int>(MNL_ALIGN(old.size())));
    header()->nlmsg_len = buffer_.size();
    put_string(attribute, text);
}

const void* Request::fixed_header() const {
    return &buffer_[MNL_NLMSG_HDRLEN];
}

Reply Request::attributes() const {
    return Reply(std::string_view(buffer_.data(), buffer_.size())
                     .substr(MNL_NLMSG_HDRLEN + MNL_ALIGN(fixed_header_size_)));
}

const nlattr* Reply::find(uint16_t attribute) const {
    return find_attribute(attributes_,
                          [=](const nlattr* at) { return mnl_attr_get_type(at) == attribute; });
}

const nlattr* Reply::get(uint16_t attribute) const {
    const nlattr* found = find(attribute);
    if (found == nullptr) {
        throw Error("the module's reply lacks attribute {}; is it of another version?", attribute);
    }
    return found;
}

uint64_t Reply::number(uint16_t attribute) const {
    const nlattr* found = get(attribute);
    switch (mnl_attr_get_payload_len(found)) {
    case sizeof(uint8_t):
        return mnl_attr_get_u8(found);
    case sizeof(uint16_t):
        return mnl_attr_get_u16(found);
    case sizeof(uint32_t):
        return mnl_attr_get_u32(found);
    case sizeof(uint64_t):
        return mnl_attr_get_u64(found);
    default:
        throw Error("the module's attribute {} is not a number", attribute);
    }
}

std::string_view Reply::text(uint16_t attribute) const {
    const std::string_view payload = bytes(attribute);
    return payload.substr(0, payload.find('\0'));
}

std::string_view Reply::bytes(uint16_t attribute) const {
    const nlattr* found = get(attribute);
    return {static_cast<const char*>(mnl_attr_get_payload(found)), mnl_attr_get_payload_len(found)};
}

std::optional<uint64_t> Reply::find_number(uint16_t attribute) const {
    return has(attribute) ? std::optional(number(attribute)) : std::nullopt;
}

std::vector<std::string_view> Reply::every(uint16_t attribute) const {
    std::vector<std::string_view> payloads;
    for_each([&](uint16_t type, const Reply& one) {
        if (type == attribute) {
            payloads.push_back(one.bytes(type));
        }
    });
    return payloads;
}

void Reply::for_each(const std::function<void(uint16_t, const Reply&)>& visit) const {
    find_attribute(attributes_, [&](const nlattr* at) {
        visit(mnl_attr_get_type(at), Reply({reinterpret_cast<const char*>(at), at->nla_len}));
        return false;
    });
}

}  // namespace softib::netlink
