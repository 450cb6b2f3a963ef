# SPDX-License-Identifier: GPL-2.0
# Reads one script's KTAP output, given its exit status in the variable status.
# Prints "pass|fail|skip NAME" for each top-level result, and a failure for a
# script that did not end in good order.

/^1\.\.[0-9]+/ {
	has_plan = 1
	planned = substr($1, 4) + 0
}

/^Bail out!/ {
	bailed_out = $0
}

/^(not )?ok( |$)/ {
	results++
	if ($1 == "not") {
		failures++
		result = "fail"
	} else {
		result = toupper($0) ~ /# *SKIP/ ? "skip" : "pass"
		skips += result == "skip"
	}
	sub(/^(not )?ok *[0-9]* */, "")
	print result, $0
}

END {
	EXIT_SKIP = 4
	if (status == 124 || status == 137)
		print "fail timed out, or was killed"
	else if (bailed_out)
		print "fail", bailed_out
	else if (status == EXIT_SKIP && has_plan && !planned && !results)
		print "skip the whole script"
	else if (!has_plan || !results || planned != results)
		print "fail reported", results + 0, "results, with", has_plan ? "a plan of " planned : "no plan"
	else if (status != 0 && !(status == EXIT_SKIP && skips) && !failures)
		print "fail exited with status", status
}
