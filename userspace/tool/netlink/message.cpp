// SPDX-License-Identifier: GPL-2.0
// Builds netlink requests and reads the attributes of replies, with libmnl.
#include "netlink/message.hpp"

#include <libmnl/libmnl.h>

#include <string>

#include "util/error.hpp"

namespace softib::netlink {
namespace {

uint16_t type_of(const nlattr* attribute) {
    return attribute->nla_type & NLA_TYPE_MASK;
}

std::string_view payload_of(const nlattr* attribute) {
    return {reinterpret_cast<const char*>(attribute + 1), attribute->nla_len - sizeof(nlattr)};
}

// Returns the first attribute for which `matches` is true, or null. libmnl's own loops are macros
// that do not compile as C++, and make two library calls for each attribute.
template <typename Predicate>
const nlattr* find_attribute(std::string_view attributes, Predicate matches) {
    for (size_t offset = 0; offset + sizeof(nlattr) <= attributes.size();) {
        const auto* at = reinterpret_cast<const nlattr*>(&attributes[offset]);
        if (at->nla_len < sizeof(nlattr) || at->nla_len > attributes.size() - offset) {
            break;
        }
        if (matches(at)) {
            return at;
        }
        offset += MNL_ALIGN(at->nla_len);
    }
    return nullptr;
}

template <std::unsigned_integral Number>
Number load(std::string_view payload) {
    Number number = 0;
    std::memcpy(&number, payload.data(), sizeof(number));
    return number;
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

std::string_view text_of(std::string_view payload) {
    return payload.substr(0, payload.find('\0'));
}

uint64_t number_of(uint16_t attribute, std::string_view payload) {
    switch (payload.size()) {
    case sizeof(uint8_t):
        return load<uint8_t>(payload);
    case sizeof(uint16_t):
        return load<uint16_t>(payload);
    case sizeof(uint32_t):
        return load<uint32_t>(payload);
    case sizeof(uint64_t):
        return load<uint64_t>(payload);
    default:
        throw Error("the module's attribute {} is not a number", attribute);
    }
}

Reply::Reply(std::string_view attributes) : attributes_(attributes) {
    find_attribute(attributes, [&](const nlattr* at) {
        if (const uint16_t type = type_of(at); type < index_.size() && index_[type] == 0) {
            index_[type] = reinterpret_cast<const char*>(at) - attributes.data() + 1;
        }
        return false;
    });
}

const nlattr* Reply::find(uint16_t attribute) const {
    if (attribute >= index_.size() || attributes_.size() > UINT16_MAX) {
        return find_attribute(attributes_,
                              [=](const nlattr* at) { return type_of(at) == attribute; });
    }
    const size_t position = index_[attribute];
    return position == 0 ? nullptr : reinterpret_cast<const nlattr*>(&attributes_[position - 1]);
}

const nlattr* Reply::get(uint16_t attribute) const {
    const nlattr* found = find(attribute);
    if (found == nullptr) {
        throw Error("the module's reply lacks attribute {}; is it of another version?", attribute);
    }
    return found;
}

uint64_t Reply::number(uint16_t attribute) const {
    return number_of(attribute, bytes(attribute));
}

std::string_view Reply::text(uint16_t attribute) const {
    return text_of(bytes(attribute));
}

std::string_view Reply::bytes(uint16_t attribute) const {
    return payload_of(get(attribute));
}

std::optional<uint64_t> Reply::find_number(uint16_t attribute) const {
    return has(attribute) ? std::optional(number(attribute)) : std::nullopt;
}

std::vector<std::string_view> Reply::every(uint16_t attribute) const {
    std::vector<std::string_view> payloads;
    for_each([&](uint16_t type, std::string_view payload) {
        if (type == attribute) {
            payloads.push_back(payload);
        }
    });
    return payloads;
}

void Reply::for_each(const std::function<void(uint16_t, std::string_view)>& visit) const {
    find_attribute(attributes_, [&](const nlattr* at) {
        visit(type_of(at), payload_of(at));
        return false;
    });
}

}  // namespace softib::netlink
