// SPDX-License-Identifier: GPL-2.0
#include "neighbour.hpp"

#include <grp.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>

#include "verbs/ah.hpp"

namespace softib::test {
namespace {

constexpr uid_t kUser = 65533;
constexpr uint32_t kSize = 8 << 10;
constexpr Piece kAll{Memory::kMargin, kSize};

std::vector<Domain> take_low_handles() {
    std::vector<Domain> domains(40);
    std::generate(domains.begin(), domains.end(), [] { return device().new_domain(); });
    return domains;
}

class Household {
public:
    Household() {
        Request bind{.opcode = IBV_WR_BIND_MW, .key = window_key_, .window = window_.get()};
        bind.binding = {shown_.get(), link_.memory.address(kAll.offset), kSize, kRemoteAccess};
        link_.qp.post({bind});
        link_.expect_status(link_.sends, bind.id, IBV_WC_SUCCESS);

        ibv_sge sge = link_.memory.sges({kAll}).front();
        ibv_recv_wr receive{0, nullptr, &sge, 1};
        ibv_recv_wr* refused = nullptr;
        check(ibv_post_srq_recv(srq_.get(), &receive, &refused), "ibv_post_srq_recv");
        link_.memory.store({kAll}, Bytes(kSize, Neighbour::kCanary));
    }

    Neighbour::Secrets secrets() const {
        return {
            link_.name(),
            link_.qp.query().rq_psn,
            window_key_,
            static_cast<const Ah*>(route_.get())->number,
            srq_.number(),
            {domain_->handle, link_.memory.region().handle, link_.sends.get()->handle,
             link_.qp.get()->handle, srq_.get()->handle, route_->handle, window_->handle},
        };
    }

    void inspect() {
        link_.verify();
        link_.memory.place_from_start();
        const Transfer read = link_.plan(IBV_WR_RDMA_READ, {1500});
        link_.prepare(read);
        Request through_window = link_.request(read);
        through_window.rkey = window_key_;
        link_.qp.post({through_window});
        link_.expect_done(read);
        link_.run({link_.plan(IBV_WR_SEND, {1500})});
        link_.memory.store({kAll}, Bytes(kSize, Neighbour::kCanary));
    }

private:
    std::vector<Domain> ballast_ = take_low_handles();
    Domain domain_ = device().new_domain();
    Loner link_{{.memory = kSize, .depth = 4, .domain = domain_.get()}};
    Region shown_ = link_.memory.enroll(domain_.get(), kAll, kAllAccess | IBV_ACCESS_MW_BIND);
    Owned<ibv_mw, ibv_dealloc_mw> window_{
        checked(ibv_alloc_mw(domain_.get(), IBV_MW_TYPE_2), "ibv_alloc_mw")};
    uint32_t window_key_ = ibv_inc_rkey(window_->rkey);
    SharedQueue srq_{4, 1, domain_.get(), -1, link_.receives.get()};
    AddressHandle route_{
        checked(ibv_create_ah(domain_.get(), &link_.qp.attributes().ah_attr), "ibv_create_ah")};
};

// Answers each question with what is wrong, if anything, until it is dismissed.
void live(Channel& rogue) {
    become(kUser);
    const Device own(options().local);
    use_device(own);
    Household household;
    for (rogue.exchange(household.secrets());; rogue.exchange(household.secrets())) {
        const auto patience = std::exchange(options().patience, std::chrono::hours(1));
        if (rogue.receive() != "inspect") {
            return;
        }
        options().patience = patience;
        std::string harm;
        try {
            household.inspect();
        } catch (const std::exception& error) {
            harm = error.what();
        }
        rogue.send(harm);
    }
}

}  // namespace

void become(uid_t user) {
    checked(setgroups(0, nullptr), "setgroups");
    checked(setgid(user), "setgid");
    checked(setuid(user), "setuid");
    checked(prctl(PR_SET_DUMPABLE, 1), "prctl");
}

Neighbour::Neighbour(std::pair<Channel, Channel> ends) : channel_(std::move(ends.first)) {
    if (checked(fork(), "fork") != 0) {
        secrets_ = channel_.exchange(secrets_);
        return;
    }
    try {
        // With the rogue's end closed here, its death ends this process too.
        std::make_unique<Channel>(std::move(channel_)).reset();
        live(ends.second);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "the neighbour: %s\n", error.what());
    }
    _exit(0);
}

void Neighbour::expect_unharmed() {
    channel_.send("inspect");
    const std::string harm = channel_.receive();
    secrets_ = channel_.exchange(secrets_);
    if (!harm.empty()) {
        throw std::runtime_error("the neighbour was harmed: " + harm);
    }
}

void Neighbour::dismiss() {
    channel_.send("leave");
    checked(wait(nullptr), "wait");
}

}  // namespace softib::test
