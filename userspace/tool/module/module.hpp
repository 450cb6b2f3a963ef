// SPDX-License-Identifier: GPL-2.0
// The tool's connection to the module. It turns netlink errors into exceptions with messages for
// the user, and prints the module's warnings.
#pragma once

#include "cli/command.hpp"
#include "netlink/family.hpp"
#include "util/error.hpp"

namespace softib {

using netlink::Reply;
using netlink::Request;

// A request with no attributes yet. Module fills in the family's ID when it sends the request.
inline Request new_request(softib_command command) {
    return netlink::generic_request(0, command);
}

// The kernel failed a request. The message is that of the extended ACK, if there is one.
class KernelError : public Error {
public:
    KernelError(int code, std::string_view message) : Error("{}", message), code_(code) {}

    int code() const { return code_; }  // an errno

private:
    int code_;
};

// While a DryRun exists, constructing a Module throws DryRun::Stop. Every verb parses its arguments
// before it constructs a Module, so running a verb then checks them and changes nothing.
class DryRun {
public:
    struct Stop {};

    DryRun();
    DryRun(const DryRun&) = delete;
    DryRun& operator=(const DryRun&) = delete;
    ~DryRun();

    static bool is_active();
    // Throws if `verb` would refuse its arguments.
    static void check(const Command& verb, const Arguments& arguments);
};

class Module {
public:
    using Visitor = netlink::Socket::Visitor;

    // Makes the kernel load softib if it is not loaded.
    Module();

    static bool is_loaded();

    // These throw KernelError if the kernel fails the request. change() expects no reply, get()
    // one, and dump() any number.
    void change(Request request);
    void get(Request request, const Visitor& visit);
    void dump(Request request, const Visitor& visit);

    // The name of the node that has `word` as its name, description or GUID. Throws Error if there
    // is none. The requests above do the same for the nodes that they name.
    std::string resolve(std::string_view word);

private:
    netlink::Status send(Request request, const Visitor& visit, bool is_dump);
    void exchange(Request request, const Visitor& visit, bool is_dump);

    netlink::Socket socket_;
    uint16_t family_id_ = 0;
};

}  // namespace softib
