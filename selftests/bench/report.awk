# SPDX-License-Identifier: GPL-2.0
# Reads "CASE CONTENDER VALUE" in rising order of value, and prints a table for each case.

BEGIN {
	title["bandwidth"] = "64 KiB WRITE bandwidth, MiB/s"
	title["rate"] = "64-byte WRITE rate, messages/s"
	title["latency"] = "2-byte SEND latency, us"
	label["bandwidth", "sockets"] = "TCP"
	label["latency", "sockets"] = "UDP (mean)"
}

{
	value[$1, $2, ++count[$1, $2]] = $3
}

function median(key,    n) {
	n = count[key]
	return (value[key, int((n + 1) / 2)] + value[key, int(n / 2) + 1]) / 2
}

function print_row(name, contender,    key, ours, low, high) {
	key = name SUBSEP contender
	ours = name SUBSEP "softib"
	low = value[key, 1]
	high = value[key, count[key]]
	printf "  %-30s %10.1f %10.1f %10.1f %6.0f%%", (key in label ? label[key] : contender),
	       median(key), low, high, 100 * (high - low) / median(key)
	if (contender != "softib" && ours in count)
		printf " %12.2f", median(ours) / median(key)
	print ""
}

END {
	case_count = split(cases, case_names)
	contender_count = split(contenders, contender_names)
	for (i = 1; i <= case_count; i++) {
		printf "%-32s %10s %10s %10s %7s %12s\n", title[case_names[i]],
		       "median", "lowest", "highest", "spread", "softib/this"
		for (j = 1; j <= contender_count; j++)
			if ((case_names[i], contender_names[j]) in count)
				print_row(case_names[i], contender_names[j])
		print ""
	}
}
