// SPDX-License-Identifier: GPL-2.0
// libibmad builds every request and reads every reply, so the offsets are not the module's own.
#pragma once

#include <gtest/gtest.h>
#include <infiniband/mad.h>

#include <algorithm>
#include <array>

#include "protocol.hpp"

namespace softib::sim {

constexpr uint16_t kPermissive = SOFTIB_LID_PERMISSIVE;
constexpr size_t kInitialPath = 128;
constexpr size_t kReturnPath = 192;

using Fields = std::initializer_list<std::pair<MAD_FIELDS, uint32_t>>;

struct Mad {
    Mad(int mgmt_class, int method, int attribute, uint32_t modifier = 0) {
        mad_set_field(bytes.data(), 0, IB_MAD_BASEVER_F, 1);
        mad_set_field(bytes.data(), 0, IB_MAD_CLASSVER_F, 1);
        set_header(IB_MAD_MGMTCLASS_F, mgmt_class);
        set_header(IB_MAD_METHOD_F, method);
        set_header(IB_MAD_ATTRID_F, attribute);
        set_header(IB_MAD_ATTRMOD_F, modifier);
    }
    explicit Mad(const softib_packet& packet) {
        std::ranges::copy(payload_of(packet), bytes.begin());
    }

    uint8_t* data() { return &bytes[IB_SMP_DATA_OFFS]; }
    uint32_t header(MAD_FIELDS field) { return mad_get_field(bytes.data(), 0, field); }
    uint32_t status() { return header(IB_DRSMP_STATUS_F); }
    uint32_t get(MAD_FIELDS field) { return mad_get_field(data(), 0, field); }
    uint64_t get64(MAD_FIELDS field) { return mad_get_field64(data(), 0, field); }
    void set_header(MAD_FIELDS field, uint32_t value) {
        mad_set_field(bytes.data(), 0, field, value);
    }
    Mad& set(Fields fields) {
        for (const auto& [field, value] : fields) {
            mad_set_field(data(), 0, field, value);
        }
        return *this;
    }
    Mad& with_mkey(uint64_t key) {
        mad_set_field64(bytes.data(), 0, IB_MAD_MKEY_F, key);
        return *this;
    }
    void expect(Fields fields) {
        EXPECT_EQ(status(), 0);
        for (const auto& [field, value] : fields) {
            EXPECT_EQ(get(field), value) << mad_field_name(field);
        }
    }

    std::array<uint8_t, IB_MAD_SIZE> bytes{};
};

inline Mad holding(Mad mad, const Bytes& table, size_t offset = 0) {
    std::ranges::copy(table, mad.data() + offset);
    return mad;
}

inline Bytes data_of(Mad mad, size_t size, size_t offset = 0) {
    EXPECT_EQ(mad.status(), 0);
    return {mad.data() + offset, mad.data() + offset + size};
}

inline Mad smp_get(int attribute, uint32_t modifier = 0) {
    return {IB_SMI_CLASS, IB_MAD_METHOD_GET, attribute, modifier};
}

inline Mad smp_set(int attribute, uint32_t modifier = 0) {
    return {IB_SMI_CLASS, IB_MAD_METHOD_SET, attribute, modifier};
}

inline Mad directed(Mad mad, const Bytes& path, uint16_t slid = kPermissive,
                    uint16_t dlid = kPermissive) {
    mad.set_header(IB_MAD_MGMTCLASS_F, IB_SMI_DIRECT_CLASS);
    mad.set_header(IB_DRSMP_HOPCNT_F, path.size());
    mad.set_header(IB_DRSMP_HOPPTR_F, slid == kPermissive ? 1 : 0);
    mad.set_header(IB_DRSMP_DRSLID_F, slid);
    mad.set_header(IB_DRSMP_DRDLID_F, dlid);
    std::ranges::copy(path, &mad.bytes[kInitialPath + 1]);
    return mad;
}

inline Mad counters(int method, int attribute, uint32_t select = 0, uint32_t port = 1) {
    return Mad(IB_PERFORMANCE_CLASS, method, attribute)
        .set({{IB_PC_PORT_SELECT_F, port}, {IB_PC_COUNTER_SELECT_F, select}});
}

}  // namespace softib::sim
