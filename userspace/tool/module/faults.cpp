// SPDX-License-Identifier: GPL-2.0
// Writes and reads the netlink attributes of a fault.
#include "module/faults.hpp"

namespace softib {

void put_fault(Request& nest, const Fault& fault) {
    nest.put_number<uint32_t>(SOFTIB_FAULT_A_KIND, fault.kind);
    if (fault.below) {
        nest.put_flag(SOFTIB_FAULT_A_BELOW);
    }
    if (fault.opcodes) {
        nest.put_bytes(SOFTIB_FAULT_A_OPCODES, fault.opcodes->data(), fault.opcodes->size());
    }
    for (const FaultField& field : fault_fields) {
        if (const Fault::Number number = fault.*field.member) {
            nest.put_number<uint32_t>(field.attribute, *number);
        }
    }
    if (fault.ber) {
        nest.put_number<uint64_t>(SOFTIB_FAULT_A_BER, *fault.ber);
    }
    if (fault.final_ber) {
        nest.put_number<uint64_t>(SOFTIB_FAULT_A_FINAL_BER, *fault.final_ber);
    }
}

Fault get_fault(const Reply& nest) {
    Fault fault;
    fault.kind = static_cast<softib_fault_kind>(nest.number(SOFTIB_FAULT_A_KIND));
    fault.below = nest.has(SOFTIB_FAULT_A_BELOW);
    if (nest.has(SOFTIB_FAULT_A_OPCODES)) {
        Opcodes& opcodes = fault.opcodes.emplace();
        nest.bytes(SOFTIB_FAULT_A_OPCODES)
            .copy(reinterpret_cast<char*>(opcodes.data()), opcodes.size());
    }
    for (const FaultField& field : fault_fields) {
        fault.*field.member = nest.find_number(field.attribute);
    }
    fault.ber = nest.find_number(SOFTIB_FAULT_A_BER);
    fault.final_ber = nest.find_number(SOFTIB_FAULT_A_FINAL_BER);
    return fault;
}

}  // namespace softib
