// SPDX-License-Identifier: GPL-2.0
// Sends requests to the subnet administrator (SA) from an ordinary UD QP. The GSI Q_Key needs root.
#pragma once

#include <arpa/inet.h>

#include <algorithm>
#include <cstring>

#include "support/pair/endpoint.hpp"

namespace softib::test {

class SaClient {
public:
    SaClient() : endpoint_({.type = IBV_QPT_UD, .memory = 16 << 10, .depth = 1}, Role::kRequester) {
        endpoint_.qp.attributes().qkey = kManagementQKey;
        endpoint_.qp.set_peer({{{}, device().port().sm_lid}, 1, 0});
        endpoint_.qp.bring_to(IBV_QPS_RTS);
    }

    // Joins the multicast group, creating it if necessary, and returns its MLID.
    uint16_t join(const ibv_gid& group) {
        // The component mask selects both GIDs, Q_Key, traffic class, P_Key, SL, flow label and
        // join state.
        return ntohs(send_request(kSet, kMemberRecord, 0x130c7, membership(group)).lid);
    }
    void leave(const ibv_gid& group) {
        send_request(kDelete, kMemberRecord, 0x10003, membership(group));
    }

    void set_alias(uint8_t index, uint64_t guid) { change_alias(kSet, index, guid); }
    void delete_alias(uint8_t index, uint64_t guid) { change_alias(kDelete, index, guid); }

private:
    static constexpr uint32_t kManagementQKey = 0x80010000;
    static constexpr uint8_t kSet = 0x02;
    static constexpr uint8_t kDelete = 0x15;
    static constexpr uint16_t kGuidRecord = 0x30;
    static constexpr uint16_t kMemberRecord = 0x38;

    // The fields of these three structures are in network byte order.
    struct Header {
        uint8_t base_version = 1;
        uint8_t management_class = 3;
        uint8_t class_version = 2;
        uint8_t method;
        uint16_t status = 0;
        uint16_t class_specific = 0;
        uint64_t transaction;
        uint16_t attribute;
        std::array<uint8_t, 30> unused{};
        uint64_t components;
    };
    struct Membership {
        ibv_gid group;
        ibv_gid port;
        uint32_t qkey = htonl(kQKey);
        uint16_t lid = 0;
        uint16_t mtu_and_class = 0;
        uint16_t pkey = 0xffff;
        std::array<uint8_t, 6> rate_to_hop_limit{};
        uint8_t join_state = 1;
    };
    struct Guids {
        uint16_t lid;
        std::array<uint8_t, 6> block_and_reserved{};
        std::array<uint64_t, 8> guids{};
    };
    static_assert(sizeof(Header) == 56 && offsetof(Membership, join_state) == 48);

    static Membership membership(const ibv_gid& group) { return {group, device().address().gid}; }

    void change_alias(uint8_t method, uint8_t index, uint64_t guid) {
        Guids record{htons(device().address().lid)};
        record.guids.at(index) = htobe64(guid);
        // The component mask selects the LID, the block number and the GUID at @index.
        send_request(method, kGuidRecord, 0x3 | 0x10 << index, record);
    }

    template <typename Record>
    Record send_request(uint8_t method, uint16_t attribute, uint64_t components, Record record) {
        Transfer transfer = endpoint_.plan(IBV_WR_SEND, {256});
        Header header{.method = method,
                      .transaction = transfer.id,
                      .attribute = htons(attribute),
                      .components = htobe64(components)};
        Request request = endpoint_.request(transfer);
        request.qkey = kManagementQKey;
        auto* mad = static_cast<uint8_t*>(endpoint_.memory.pointer(transfer.near[0].offset));
        std::fill_n(mad, 256, 0);
        std::memcpy(mad, &header, sizeof(header));
        std::memcpy(mad + sizeof(header), &record, sizeof(record));
        endpoint_.prepare(transfer);
        endpoint_.qp.post({request});
        endpoint_.expect_done(transfer);
        endpoint_.expect_status(endpoint_.receives, transfer.id, IBV_WC_SUCCESS);

        const Bytes response = endpoint_.memory.accept(transfer.far, kGrhLength + 256);
        std::memcpy(&header, &response[kGrhLength], sizeof(header));
        std::memcpy(&record, &response[kGrhLength + sizeof(header)], sizeof(record));
        if (header.status != 0) {
            throw std::runtime_error("the subnet administrator answers with status " +
                                     std::to_string(ntohs(header.status)));
        }
        return record;
    }

    Endpoint endpoint_;
};

}  // namespace softib::test
