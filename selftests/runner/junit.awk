# SPDX-License-Identifier: GPL-2.0
# Reads ctest's JUnit report, and prints "pass|fail|skip NAME" for each test.

BEGIN {
	FS = "\""
}

/^\t<testcase name=/ {
	print (/status="run"/ ? "pass" : /status="fail"/ ? "fail" : "skip"), $2
}
