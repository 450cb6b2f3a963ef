// SPDX-License-Identifier: GPL-2.0
#include "module/module.hpp"

#include <libmnl/libmnl.h>
#include <linux/genetlink.h>

#include <cerrno>
#include <cstring>

#include <rdma/softib-debug.h>

#include "util/files.hpp"
#include "util/text.hpp"

namespace softib {
namespace {

// The most that the kernel puts in one part of a dump.
constexpr size_t receive_bytes = 32768;
static_assert(receive_bytes >= SOFTIB_CAPTURE_REPLY);

// libmnl's own loops are macros that only C accepts.
template <typename Visit>
void for_each_attribute(const void* begin, const void* end, Visit visit) {
    const auto left = [=](const void* from) {
        return static_cast<int>(static_cast<const char*>(end) - static_cast<const char*>(from));
    };
    for (const auto* at = static_cast<const nlattr*>(begin); mnl_attr_ok(at, left(at));
         at = mnl_attr_next(at)) {
        visit(at);
    }
}

std::string_view bytes_of(const nlattr* attribute) {
    return {static_cast<const char*>(mnl_attr_get_payload(attribute)),
            mnl_attr_get_payload_len(attribute)};
}

std::string_view attributes_of(const nlmsghdr* message) {
    return {static_cast<const char*>(mnl_nlmsg_get_payload_offset(message, sizeof(genlmsghdr))),
            static_cast<const char*>(mnl_nlmsg_get_payload_tail(message))};
}

std::string_view text_of(const nlattr* attribute) {
    const std::string_view bytes = bytes_of(attribute);
    return bytes.substr(0, bytes.find('\0'));
}

uint64_t number_of(const nlattr* attribute) {
    switch (mnl_attr_get_payload_len(attribute)) {
    case sizeof(uint8_t):
        return mnl_attr_get_u8(attribute);
    case sizeof(uint16_t):
        return mnl_attr_get_u16(attribute);
    case sizeof(uint32_t):
        return mnl_attr_get_u32(attribute);
    case sizeof(uint64_t):
        return mnl_attr_get_u64(attribute);
    default:
        throw Error("the module's attribute {} is not a number", mnl_attr_get_type(attribute));
    }
}

[[noreturn]] void fail(std::string_view action) {
    throw Error("cannot {} generic netlink: {}", action, std::strerror(errno));
}

int rehearsals = 0;

}  // namespace

Rehearsal::Rehearsal() {
    rehearsals++;
}

Rehearsal::~Rehearsal() {
    rehearsals--;
}

Request::Request(uint8_t command) : buffer_(MNL_NLMSG_HDRLEN + GENL_HDRLEN) {
    nlmsghdr* message = mnl_nlmsg_put_header(buffer_.data());
    *static_cast<genlmsghdr*>(mnl_nlmsg_put_extra_header(message, sizeof(genlmsghdr))) = {
        .cmd = command, .version = SOFTIB_GENL_VERSION, .reserved = 0};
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
    // An offset, because the buffer moves as it grows.
    const size_t start = buffer_.size();
    put_flag(attribute | NLA_F_NESTED);
    fill(*this);
    mnl_attr_nest_end(header(), reinterpret_cast<nlattr*>(&buffer_[start]));
    return *this;
}

Reply::Reply(const nlmsghdr* message) : Reply(attributes_of(message)) {}

Reply::Reply(std::string_view attributes) : all_(attributes) {
    for_each_attribute(all_.data(), all_.data() + all_.size(), [this](const nlattr* attribute) {
        if (mnl_attr_get_type(attribute) < attributes_.size()) {
            attributes_[mnl_attr_get_type(attribute)] = attribute;
        }
    });
}

const nlattr* Reply::get(uint16_t attribute) const {
    if (!has(attribute)) {
        throw Error("the module's reply lacks attribute {}; is it of another version?", attribute);
    }
    return attributes_[attribute];
}

uint64_t Reply::number(uint16_t attribute) const {
    return number_of(get(attribute));
}

std::string_view Reply::text(uint16_t attribute) const {
    return text_of(get(attribute));
}

std::string_view Reply::bytes(uint16_t attribute) const {
    return bytes_of(get(attribute));
}

Reply Reply::nested(uint16_t attribute) const {
    return Reply(bytes(attribute));
}

std::optional<uint64_t> Reply::find_number(uint16_t attribute) const {
    return has(attribute) ? std::optional(number(attribute)) : std::nullopt;
}

std::vector<std::string_view> Reply::every(uint16_t attribute) const {
    std::vector<std::string_view> contents;
    for_each_attribute(all_.data(), all_.data() + all_.size(), [&](const nlattr* candidate) {
        if (mnl_attr_get_type(candidate) == attribute) {
            contents.push_back(bytes_of(candidate));
        }
    });
    return contents;
}

std::vector<Reply::Counter> Reply::counters() const {
    const std::string_view nest = bytes(SOFTIB_A_COUNTERS);
    std::vector<Counter> counters;
    std::string_view name;
    for_each_attribute(nest.data(), nest.data() + nest.size(), [&](const nlattr* attribute) {
        if (mnl_attr_get_type(attribute) == SOFTIB_A_COUNTER_NAME) {
            name = text_of(attribute);
        } else if (mnl_attr_get_type(attribute) == SOFTIB_A_COUNTER_VALUE) {
            counters.emplace_back(name, number_of(attribute));
        }
    });
    return counters;
}

// What the message that ends an exchange says: an acknowledgment, or the end of a dump.
struct Module::Verdict {
    int error = 0;
    std::string words;

    explicit Verdict(const nlmsghdr* message) {
        // Both start with the error. NETLINK_CAP_ACK keeps our request out of the first.
        const size_t fixed = message->nlmsg_type == NLMSG_ERROR ? sizeof(nlmsgerr) : sizeof(int);
        error = -*static_cast<const int*>(mnl_nlmsg_get_payload(message));
        for_each_attribute(mnl_nlmsg_get_payload_offset(message, fixed),
                           mnl_nlmsg_get_payload_tail(message), [this](const nlattr* attribute) {
                               if (mnl_attr_get_type(attribute) == NLMSGERR_ATTR_MSG) {
                                   words = text_of(attribute);
                               }
                           });
        if (words.starts_with(prefix)) {
            words.erase(0, prefix.size());
        }
    }

    void enforce() const {
        if (error <= 0) {
            if (!words.empty()) {
                report("warning: " + words);
            }
            return;
        }
        if (!words.empty()) {
            throw Refusal(error, words);
        }
        throw Refusal(error, fmt::format("{}{}", std::strerror(error),
                                         error == EPERM ? ": a change needs CAP_NET_ADMIN" : ""));
    }

    // The module's name before its words, which report() would repeat.
    static constexpr std::string_view prefix = SOFTIB_GENL_NAME ": ";
};

Module::Module()
    : socket_(mnl_socket_open2(NETLINK_GENERIC, SOCK_CLOEXEC), mnl_socket_close),
      buffer_(receive_bytes),
      family_(GENL_ID_CTRL) {
    if (rehearsals > 0) {
        throw Rehearsal::End();
    }
    int on = 1;
    if (!socket_ || mnl_socket_bind(socket_.get(), 0, MNL_SOCKET_AUTOPID) < 0 ||
        mnl_socket_setsockopt(socket_.get(), NETLINK_EXT_ACK, &on, sizeof(on)) < 0 ||
        mnl_socket_setsockopt(socket_.get(), NETLINK_CAP_ACK, &on, sizeof(on)) < 0) {
        fail("open");
    }
    Request lookup(CTRL_CMD_GETFAMILY);
    lookup.put_string(CTRL_ATTR_FAMILY_NAME, SOFTIB_GENL_NAME);
    const Verdict verdict = exchange(lookup, NLM_F_ACK, [this](const Reply& reply) {
        family_ = reply.number(CTRL_ATTR_FAMILY_ID);
    });
    if (verdict.error == ENOENT) {
        throw Error("the softib module is not loaded; run 'modprobe softib' as root");
    }
    verdict.enforce();
}

bool Module::is_loaded() {
    return exists("/sys/module/" SOFTIB_GENL_NAME);
}

void Module::change(Request request) {
    ask(std::move(request), [](const Reply&) {});
}

void Module::ask(Request request, const Visitor& visit) {
    exchange(request, NLM_F_ACK, visit).enforce();
}

void Module::dump(Request request, const Visitor& visit) {
    exchange(request, NLM_F_DUMP, visit).enforce();
}

Module::Verdict Module::exchange(Request& request, uint16_t flags, const Visitor& visit) {
    nlmsghdr* sent = request.header();
    sent->nlmsg_type = family_;
    sent->nlmsg_flags = NLM_F_REQUEST | flags;
    sent->nlmsg_seq = ++sequence_;
    if (mnl_socket_sendto(socket_.get(), sent, sent->nlmsg_len) < 0) {
        fail("write to");
    }
    for (;;) {
        auto left =
            static_cast<int>(mnl_socket_recvfrom(socket_.get(), buffer_.data(), buffer_.size()));
        if (left < 0) {
            fail("read from");
        }
        for (const auto* message = reinterpret_cast<const nlmsghdr*>(buffer_.data());
             mnl_nlmsg_ok(message, left); message = mnl_nlmsg_next(message, &left)) {
            if (!mnl_nlmsg_seq_ok(message, sequence_)) {
                continue;
            }
            if (message->nlmsg_type == NLMSG_ERROR || message->nlmsg_type == NLMSG_DONE) {
                return Verdict(message);
            }
            visit(Reply(message));
        }
    }
}

}  // namespace softib
