# SPDX-License-Identifier: GPL-2.0
# Copies a guest's log, but replaces the headlines of two known reports that Linux itself causes.
# Every other line stays, so an error that is printed in the middle of such a report still shows.

# When an insertion into the radix tree of a device's verbs fails half-way, its nodes are lost.
function is_uverbs_leak() {
	return report ~ /^unreferenced.*radix_tree_node_alloc.*uapi_add_elm.*uverbs_alloc_api/
}

# A command that overtakes the RTU runs in its connection's CM handler, and takes nvmet_config_sem.
# The removal of a port holds that as it takes the listener's handler_mutex, which is of one class
# with the connection's. Either may be seen first.
function is_nvmet_cycle() {
	return report ~ /possible circular locking/ && report !~ /-> #2 / &&
	       report ~ /-> #[01] \(nvmet_config_sem\)/ &&
	       report ~ /-> #[01] \(&id_priv->handler_mutex\)/ &&
	       report ~ /nvmet_rdma_handle_command.*nvmet_rdma_cm_handler/ &&
	       report ~ /rdma_destroy_id.*nvmet_rdma_(disable|remove)_port/
}

function end_report() {
	if (is_uverbs_leak()) {
		sub(/^[^\n]*/, "set aside: a node that ib_uverbs has leaked", report)
	} else if (is_nvmet_cycle()) {
		sub(/^[^\n]*/, "set aside: lockdep has ended at a false cycle in nvmet_rdma", report)
		sub(/Call Trace:/, "", report)
	}
	printf "%s", report
	report = ""
}

/^unreferenced object|WARNING: possible circular locking/ {
	end_report()
	report = $0 "\n"
	next
}

report == "" {
	print
	next
}

{ report = report $0 "\n" }

/<\/TASK>/ { end_report() }

END { end_report() }
