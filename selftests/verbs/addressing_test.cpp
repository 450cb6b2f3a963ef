// SPDX-License-Identifier: GPL-2.0
// Multicast, alternate paths, and the addresses that a subnet manager hands out.
#include <arpa/inet.h>

#include <deque>
#include <future>

#include "support/pair/failures.hpp"
#include "support/protocol/sa_client.hpp"

namespace softib::test {
namespace {

constexpr uint32_t kMulticastQp = 0xffffff;

Address group_of(uint8_t name, uint16_t lid = 0xc123) {
    if (device().is_roce_v2() && is_ipv4(device().address().gid)) {
        return {.gid = {.raw = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 239, 1,
                                static_cast<uint8_t>(lid), name}},
                .lid = lid};
    }
    return {.gid = {.raw = {0xff, 0x12, 0x50, 0xf7, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
                            device().is_roce() ? static_cast<uint8_t>(lid) : uint8_t{0}, name}},
            .lid = lid};
}

// A UD QP that sends to a group and is attached to it.
class Member : public Endpoint {
public:
    explicit Member(const Address& group, uint32_t create_flags = 0)
        : Endpoint({.type = IBV_QPT_UD,
                    .memory = 16 << 10,
                    .depth = 4,
                    .global = true,
                    .create_flags = create_flags},
                   Role::kRequester),
          group_(group) {
        qp.set_peer({group, kMulticastQp, 0});
        qp.bring_to(IBV_QPS_RTS);
        check(attach(), "ibv_attach_mcast");
    }
    Member(const Member&) = delete;
    ~Member() { detach(); }

    int attach() { return ibv_attach_mcast(qp.get(), &group_.gid, group_.lid); }
    int detach() { return ibv_detach_mcast(qp.get(), &group_.gid, group_.lid); }

    void send(const Transfer& transfer) {
        post({transfer});
        expect_done(transfer);
    }

    void expect_from(const QpAddress& sender, const Transfer& transfer) {
        peer().qp = sender;
        expect_arrival(transfer);
        verify();
    }

private:
    Address group_;
};

QpAddress requester_address_of(const Member& member) {
    const QpAddress theirs = channel().exchange(member.qp.name());
    return is_requester() ? member.qp.name() : theirs;
}

// The requester's @sender sends @transfer, and on each side exactly one copy reaches each of
// @hearers.
void multicast(Member& sender, const Transfer& transfer, const std::vector<Member*>& receivers) {
    for (Member* hearer : receivers) {
        hearer->prepare(transfer);
    }
    const QpAddress source = requester_address_of(sender);
    if (is_requester()) {
        sender.send(transfer);
    }
    for (Member* hearer : receivers) {
        hearer->expect_from(source, transfer);
    }
}

PAIR_TEST(Multicast, ReachesEveryMemberAndTheSenderItself) {
    Member sender(group_of(1));
    Member other(group_of(1));
    EXPECT_EQ(other.attach(), 0);  // which changes nothing
    for (const uint32_t length : {0U, 1U, bytes_in(device().port().active_mtu)}) {
        multicast(sender, sender.plan(IBV_WR_SEND_WITH_IMM, {length}), {&sender, &other});
    }
}

// A stray copy would take the receive that each outsider keeps for a later message.
PAIR_TEST(Multicast, SkipsOtherGroupsAndFormerMembers) {
    Member sender(group_of(1));
    std::deque<Member> outsiders;
    for (const Address& group : {group_of(2), group_of(1, 0xc124), group_of(1)}) {
        outsiders.emplace_back(group);
    }
    const Transfer first = sender.plan(IBV_WR_SEND, {100});
    const Transfer later = sender.plan(IBV_WR_SEND, {200});
    for (Member& outsider : outsiders) {
        outsider.prepare(later);
    }
    EXPECT_EQ(outsiders.back().detach(), 0);
    multicast(sender, first, {&sender});
    barrier();
    EXPECT_EQ(outsiders.back().attach(), 0);
    for (Member& outsider : outsiders) {
        const QpAddress source = requester_address_of(outsider);
        if (is_requester()) {
            outsider.send(later);
        }
        outsider.expect_from(source, later);
    }
}

PAIR_TEST(Multicast, SenderMayBlockItsOwnCopy) {
    Member sender(group_of(1), IBV_QP_CREATE_BLOCK_SELF_MCAST_LB);
    Member other(group_of(1));
    const Transfer first = sender.plan(IBV_WR_SEND, {100});
    const Transfer second = sender.plan(IBV_WR_SEND, {200});
    sender.prepare(is_requester() ? second : first);
    multicast(sender, first, {&other});
    const QpAddress blocker = requester_address_of(sender);
    if (is_responder()) {
        sender.expect_from(blocker, first);
        sender.prepare(second);
    }
    multicast(other, second, {&other});
    sender.expect_from(requester_address_of(other), second);
}

TEST(Multicast, GroupTakesAsManyMembersAsReported) {
    // The other side runs this test too, so each side must use a group of its own.
    const Address own = device().address();
    const Address group = group_of(0x80 | (own.lid != 0 ? own.lid : own.gid.raw[15]));
    std::deque<Member> members;
    while (std::ssize(members) < device().limits().max_mcast_qp_attach) {
        members.emplace_back(group);
    }
    Member late(group_of(4));
    EXPECT_EQ(ibv_attach_mcast(late.qp.get(), &group.gid, group.lid), ENOMEM);
    const Transfer transfer = members.front().plan(IBV_WR_SEND, {1000});
    for (Member& member : members) {
        member.prepare(transfer);
    }
    members.front().send(transfer);
    for (Member& member : members) {
        member.expect_from(members.front().qp.name(), transfer);
    }
}

TEST(Multicast, BadAttachmentsAreRefused) {
    const Address group = group_of(1);
    const Address unicast = device().address();
    const Member member(group);
    const Loopback connected(small());
    EXPECT_EQ(ibv_attach_mcast(connected.qp.get(), &group.gid, group.lid), EINVAL);
    EXPECT_EQ(ibv_attach_mcast(member.qp.get(), &unicast.gid, group.lid), EINVAL);
    EXPECT_EQ(ibv_attach_mcast(member.qp.get(), &group.gid, unicast.lid), EINVAL);
    EXPECT_EQ(ibv_detach_mcast(member.qp.get(), &group.gid, group.lid + 1), EINVAL);
    EXPECT_EQ(ibv_destroy_qp(member.qp.get()), EBUSY);
}

// A short ACK timeout, for paths that are meant to fail.
constexpr uint8_t kShortTimeout = 10;
constexpr uint16_t kDeadLid = 0xbff0;
constexpr uint8_t kAlternateSl = 5;

struct Alternate {
    uint8_t port = device().port_config().port;
    uint8_t path_bits = 0;
    uint8_t timeout = options().ack_timeout;
};

void set_migration(Connection& link, ibv_mig_state state, int further_mask = 0) {
    link.qp.attributes().path_mig_state = state;
    link.qp.move(IBV_QPS_RTS, IBV_QP_PATH_MIG_STATE | further_mask);
}

// Ends with a SEND from each side that can send, so that even on UC both have received a packet.
void exercise(Connection& link) {
    const ibv_qp_type type = link.qp.get()->qp_type;
    link.memory.place_from_start();
    if (is_reliable(type)) {
        link.run({link.plan(IBV_WR_ATOMIC_FETCH_AND_ADD, {8})});
    }
    link.run(link.plan_each_opcode({1500}));
    if (type == IBV_QPT_UC) {
        link.run_backwards(link.plan(IBV_WR_SEND, {100}));
    }
}

void arm(Connection& link, const Alternate& alternate = {}) {
    ibv_qp_attr& wanted = link.qp.attributes();
    wanted.alt_ah_attr = wanted.ah_attr;
    wanted.alt_ah_attr.dlid =
        channel().exchange(device().address(alternate.port, 0, alternate.path_bits).lid);
    wanted.alt_ah_attr.src_path_bits = alternate.path_bits;
    wanted.alt_ah_attr.sl = (link.qp.query().ah_attr.sl + kAlternateSl) % 16;
    wanted.alt_port_num = wanted.alt_ah_attr.port_num = alternate.port;
    wanted.alt_timeout = alternate.timeout;
    set_migration(link, IBV_MIG_REARM, IBV_QP_ALT_PATH);
    barrier();
    exercise(link);
    EXPECT_EQ(link.qp.query().path_mig_state, IBV_MIG_ARMED);
    barrier();
}

void expect_migrated(Connection& link) {
    device().await_event(IBV_EVENT_PATH_MIG, link.qp.get());
    const ibv_qp_attr now = link.qp.query();
    const ibv_ah_attr& wanted = link.qp.attributes().alt_ah_attr;
    EXPECT_EQ(now.path_mig_state, IBV_MIG_MIGRATED);
    EXPECT_EQ(now.port_num, wanted.port_num);
    EXPECT_EQ(now.ah_attr.dlid, wanted.dlid);
    EXPECT_EQ(now.ah_attr.sl, wanted.sl);
    EXPECT_EQ(now.ah_attr.src_path_bits, wanted.src_path_bits);
}

void migrate_on_request(Connection& link) {
    if (is_requester()) {
        set_migration(link, IBV_MIG_MIGRATED);
    }
    exercise(link);
    expect_migrated(link);
}

PAIR_TEST(Migration, HappensOnRequestAndMayBeRearmed) {
    for (const ibv_qp_type type : kConnectedTypes) {
        Connection link(small(type));
        for (int lap = 0; lap < 2; ++lap) {
            arm(link);
            migrate_on_request(link);
        }
    }
}

PAIR_TEST(Migration, PeerFollowsAQueuePairThatRearmsAtOnce) {
    Connection link(small());
    arm(link);
    if (is_requester()) {
        set_migration(link, IBV_MIG_MIGRATED);
        expect_migrated(link);
        link.qp.attributes().alt_ah_attr = link.qp.attributes().ah_attr;
        set_migration(link, IBV_MIG_REARM, IBV_QP_ALT_PATH);
    }
    exercise(link);
    if (is_responder()) {
        expect_migrated(link);
    }
}

PAIR_TEST(Migration, HappensWhenRetriesRunOut) {
    for (const ibv_qp_type type : kReliableTypes) {
        Connection link({.type = type, .memory = 24 << 10, .retries = 1});
        arm(link);
        if (is_requester()) {
            link.qp.move(IBV_QPS_SQD);
            await("the send queue to drain", [&] { return link.qp.query().sq_draining == 0; });
            link.qp.attributes().ah_attr.dlid = kDeadLid;
            link.qp.attributes().timeout = kShortTimeout;
            link.qp.move(IBV_QPS_SQD, IBV_QP_AV | IBV_QP_TIMEOUT);
            link.qp.move(IBV_QPS_RTS);
        }
        exercise(link);
        expect_migrated(link);
    }
}

PAIR_TEST(Migration, ToAnUnexpectedPathIsRefused) {
    Connection link({.memory = 24 << 10, .retries = 2});
    arm(link, {.timeout = kShortTimeout});
    if (is_responder()) {
        link.qp.attributes().alt_ah_attr.dlid = kDeadLid;
        link.qp.move(IBV_QPS_RTS, IBV_QP_ALT_PATH);
    }
    barrier();
    if (is_requester()) {
        set_migration(link, IBV_MIG_MIGRATED);
    }
    expect_failure(link, link.plan(IBV_WR_RDMA_WRITE, {100}), IBV_WC_RETRY_EXC_ERR);
    if (is_responder()) {
        device().await_event(IBV_EVENT_PATH_MIG_ERR, link.qp.get());
        EXPECT_FALSE(device().has_event());
        EXPECT_EQ(link.qp.query().path_mig_state, IBV_MIG_ARMED);
    }
    link.verify();
}

TEST(Migration, NeedsAnAlternatePathAndAnArmedPeer) {
    Loopback loopback(small());
    ibv_qp_attr& wanted = loopback.qp.attributes();
    const int mask = IBV_QP_STATE | IBV_QP_PATH_MIG_STATE;
    wanted.path_mig_state = IBV_MIG_REARM;
    EXPECT_EQ(loopback.qp.try_move(IBV_QPS_RTS, mask), EINVAL);
    wanted.alt_ah_attr = wanted.ah_attr;
    wanted.alt_port_num = wanted.port_num;
    wanted.alt_pkey_index = device().port().pkey_tbl_len;
    EXPECT_EQ(loopback.qp.try_move(IBV_QPS_RTS, mask | IBV_QP_ALT_PATH), EINVAL);
    wanted.alt_pkey_index = 0;
    wanted.path_mig_state = IBV_MIG_ARMED;
    EXPECT_EQ(loopback.qp.try_move(IBV_QPS_RTS, mask | IBV_QP_ALT_PATH), EINVAL);
    EXPECT_EQ(loopback.qp.query().path_mig_state, IBV_MIG_MIGRATED);
    wanted.path_mig_state = IBV_MIG_REARM;
    EXPECT_EQ(loopback.qp.try_move(IBV_QPS_RTS, mask | IBV_QP_ALT_PATH), 0);
    wanted.path_mig_state = IBV_MIG_MIGRATED;
    EXPECT_EQ(loopback.qp.try_move(IBV_QPS_RTS, mask), EINVAL);
    EXPECT_EQ(loopback.qp.query().path_mig_state, IBV_MIG_REARM);
}

// addressing.sh builds the fabric that the following tests need.
void require(bool holds, const std::string& what) {
    if (options().third.device.empty() || !holds) {
        throw Skip("needs --third-device, opensm and " + what);
    }
}

void run_on_rc_and_ud(Settings settings) {
    for (const ibv_qp_type type : {IBV_QPT_RC, IBV_QPT_UD}) {
        settings.type = type;
        Connection link(settings);
        link.run({link.plan(IBV_WR_SEND, {1500})});
    }
}

PAIR_TEST(Managed, EveryLidOfAPortCarriesData) {
    const uint8_t lids = 1 << device().port().lmc;
    require(lids > 1, "an LMC");
    for (uint8_t step = 0; step < lids; ++step) {
        const uint8_t bits = (step + (is_requester() ? 0 : 1)) % lids;
        run_on_rc_and_ud({.memory = 4096, .path_bits = bits});
    }
    Connection link(small());
    arm(link, {.path_bits = 1});
    migrate_on_request(link);
}

PAIR_TEST(Managed, ConnectionAcceptsOnlyItsPeersOwnLid) {
    require(device().port().lmc > 0, "an LMC");
    Connection link(small(IBV_QPT_UC));
    if (is_requester()) {
        link.qp.move(IBV_QPS_RESET);
        link.qp.attributes().ah_attr.src_path_bits = 1;
        link.qp.bring_to(IBV_QPS_RTS);
    }
    expect_drop(link, "drop_address");
}

constexpr uint16_t kFullMember = 0x8000;

std::vector<uint16_t> pkey_table() {
    std::vector<uint16_t> table(device().port().pkey_tbl_len);
    for (int i = 0; i < std::ssize(table); ++i) {
        checked(ibv_query_pkey(device().context(), device().port_config().port, i, &table[i]),
                "ibv_query_pkey");
        table[i] = ntohs(table[i]);
    }
    return table;
}

// routers.sh runs this in a loop of two routers, and checks their drop counters.
TEST(UnknownSubnet, DatagramLeavesForAnUnknownSubnet) {
    if (device().port_config().via == 0) {
        GTEST_SKIP() << "needs --via";
    }
    Endpoint endpoint(small(IBV_QPT_UD), Role::kRequester);
    QpAddress nobody = endpoint.qp.name();
    nobody.address.gid.raw[7] = 3;
    endpoint.qp.attributes().ah_attr.grh.hop_limit = UINT8_MAX;
    endpoint.qp.set_peer(nobody);
    endpoint.qp.bring_to(IBV_QPS_RTS);
    const Transfer transfer = endpoint.plan(IBV_WR_SEND, {100});
    endpoint.post({transfer});
    endpoint.expect_done(transfer);
}

// Two ports talk in a partition unless both are limited members, and never across partitions.
PAIR_TEST(Managed, EveryPKeyOpensItsOwnPartition) {
    const std::vector<uint16_t> table = pkey_table();
    require(std::ranges::count(table, 0) == 0, "a full table of P_Keys");
    std::array<unsigned, 3> by_full_members{};
    for (size_t step = 0; step < table.size(); ++step) {
        const uint16_t offered = channel().exchange(table[step]);
        const uint16_t partition = (is_requester() ? table[step] : offered) | kFullMember;
        const auto own =
            std::ranges::find(table, partition, [](uint16_t key) { return key | kFullMember; });
        require(own != table.end(), "the same partitions on both ports");
        const unsigned full_members = *own / kFullMember + channel().exchange(*own) / kFullMember;
        Connection link({.type = full_members > 0 && step % 2 == 0 ? IBV_QPT_RC : IBV_QPT_UD,
                         .memory = 4096,
                         .depth = 2,
                         .pkey_index = static_cast<uint16_t>(own - table.begin())});
        ++by_full_members.at(full_members);
        if (full_members > 0) {
            link.run({link.plan(IBV_WR_SEND, {1500})});
        } else {
            expect_drop(link, "drop_pkey");
        }
    }
    require(std::ranges::count(by_full_members, 0) == 0, "every mix of full and limited members");

    const auto last_full =
        std::find_if(table.rbegin(), table.rend(), [](uint16_t key) { return key > kFullMember; });
    Settings settings = small(IBV_QPT_UD);
    settings.pkey_index = is_requester() ? table.rend() - last_full - 1 : 0;
    Connection strangers(settings);
    expect_drop(strangers, "drop_pkey");
}

// Linux keeps GID_CHANGE of an InfiniBand port to itself, so there is no event to wait for.
void await_guid(uint8_t index, uint64_t guid) {
    await("the GID table to change", [&] {
        return be64toh(device()
                           .address(device().port_config().port, index, 0)
                           .gid.global.interface_id) == guid;
    });
}

PAIR_TEST(Managed, EveryAliasGuidCarriesDataUntilItIsTakenAway) {
    require(true, "a switch");
    SaClient administrator;
    const uint8_t last = device().port().gid_tbl_len - 1;
    const uint64_t base = 0x02a11a5000000000 | device().address().lid << 8;
    for (uint8_t index = 1; index <= last; ++index) {
        await_guid(index, 0);
        administrator.set_alias(index, base + index);
        await_guid(index, base + index);
        EXPECT_EQ(device().address(device().port_config().port, index, 0).gid.global.subnet_prefix,
                  device().address().gid.global.subnet_prefix);
        run_on_rc_and_ud({.memory = 4096, .global = true, .gid_index = index});
    }
    Connection link(
        {.type = IBV_QPT_UD, .global = true, .gid_index = is_requester() ? uint8_t{0} : last});
    for (uint8_t index = 1; index <= last; ++index) {
        administrator.delete_alias(index, base + index);
        await_guid(index, 0);
    }
    expect_drop(link, "drop_address");
}

// A port that has joined a multicast group at the SA. Using it makes its device the thread's.
class JoinedPort {
public:
    explicit JoinedPort(const PortConfig& port_config) : device_(port_config) {
        use_device(device_);
        member_ = std::make_unique<Member>(Address{kName, SaClient().join(kName)});
    }

    Member* operator->() const {
        use_device(device_);
        return member_.get();
    }

    void leave() const {
        use_device(device_);
        SaClient().leave(kName);
    }

    uint64_t arrivals() const { return device_.counter("rx_multicast"); }

    // The datagram's Q_Key is wrong, so ports count it and no QP receives it.
    void probe() const {
        member_->qp.post({{.qkey = kQKey + 1}});
        member_->expect_status(member_->sends, 0, IBV_WC_SUCCESS);
    }

private:
    static constexpr ibv_gid kName{
        .raw = {0xff, 0x12, 0x50, 0xf7, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 5}};
    Device device_;
    std::unique_ptr<Member> member_;
};

// opensm programs the switch some time after it has answered.
void await_route(const JoinedPort& from, const JoinedPort& to, const JoinedPort* not_to = nullptr) {
    await("opensm to route the group", [&] {
        const uint64_t before = to.arrivals();
        const uint64_t strays = not_to != nullptr ? not_to->arrivals() : 0;
        from.probe();
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
        return to.arrivals() > before && (not_to == nullptr || not_to->arrivals() == strays);
    });
}

void multicast_among_three() {
    std::deque<JoinedPort> ports;
    for (const PortConfig& port_config : {options().local, options().peer, options().third}) {
        ports.emplace_back(port_config);
    }
    for (size_t i = 0; i < ports.size(); ++i) {
        await_route(ports[i], ports[(i + 1) % ports.size()]);
    }
    const auto send_to_first = [&](size_t receivers, const JoinedPort& sender) {
        const Transfer transfer = ports[0]->plan(IBV_WR_SEND, {1500});
        const QpAddress source = sender->qp.name();
        for (const JoinedPort& port : ports) {
            port->prepare(transfer);
        }
        sender->send(transfer);
        for (size_t i = 0; i < receivers; ++i) {
            ports[i]->expect_from(source, transfer);
        }
    };
    for (const JoinedPort& sender : ports) {
        send_to_first(3, sender);
    }
    // The QP stays attached to the group, so only the switch can stop its packets.
    ports[2].leave();
    await_route(ports[0], ports[1], &ports[2]);
    send_to_first(2, ports[0]);
    ports[2]->verify();
}

PAIR_TEST(Managed, SwitchCopiesMulticastToThePortsThatJoined) {
    require(true, "a switch");
    if (is_requester()) {
        // In a thread of its own, since it changes the thread's device.
        std::async(std::launch::async, multicast_among_three).get();
    }
}

void ask_operator(const char* what) {
    std::printf("now %s the cable\n", what);
    std::fflush(stdout);
}

// The script that runs this test pulls the cable of the requester's first port, and plugs it in
// again.
PAIR_TEST(Managed, TrafficMovesToTheSecondPortWhenTheCableIsPulled) {
    require(device().limits().phys_port_cnt > 1 && device().port_config().port == 1,
            "HCAs of two ports");
    Connection link({.timeout = static_cast<uint8_t>(scaled(17, 18)), .retries = 2});
    arm(link, {.port = 2});
    if (is_requester()) {
        ask_operator("pull");
    }
    const auto deadline = std::chrono::steady_clock::now() + options().patience;
    for (bool more = true; more;) {
        exercise(link);
        more = link.qp.query().path_mig_state == IBV_MIG_ARMED &&
               std::chrono::steady_clock::now() < deadline;
        more = channel().exchange(more) && more;
    }
    if (is_requester()) {
        device().await_event(IBV_EVENT_PORT_ERR);
    }
    expect_migrated(link);
    exercise(link);
    if (is_requester()) {
        ask_operator("plug");
        device().await_event(IBV_EVENT_PORT_ACTIVE);
    }
    barrier();
    arm(link, {.port = 1});
    migrate_on_request(link);
}

}  // namespace
}  // namespace softib::test
