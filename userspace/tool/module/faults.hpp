// SPDX-License-Identifier: GPL-2.0
// Converts a fault to and from the attributes of SOFTIB_A_FAULT.
#pragma once

#include "cli/fault_spec.hpp"
#include "module/module.hpp"

namespace softib {

struct FaultField {
    softib_fault_attr attribute;
    Fault::Number Fault::*member;
    const char* key;  // the JSON key, or null if JSON does not show the field as a number
};

constexpr auto fault_fields = std::to_array<FaultField>({
    {SOFTIB_FAULT_A_CHANCE, &Fault::chance, "chance_ppb"},
    {SOFTIB_FAULT_A_TIME, &Fault::time, "time_us"},
    {SOFTIB_FAULT_A_PERIOD, &Fault::period, "every_us"},
    {SOFTIB_FAULT_A_QPN, &Fault::qpn, "qp"},
    {SOFTIB_FAULT_A_VL, &Fault::vl, "lane"},
    {SOFTIB_FAULT_A_NTH, &Fault::nth, "nth"},
    {SOFTIB_FAULT_A_SEED, &Fault::seed, "seed"},
    {SOFTIB_FAULT_A_VALUE, &Fault::value, nullptr},
});

void put_fault(Request& nest, const Fault& fault);
Fault get_fault(const Reply& nest);

}  // namespace softib
