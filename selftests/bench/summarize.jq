# SPDX-License-Identifier: GPL-2.0
# Turns lines of "CASE CONTENDER SIZE VALUE" into the results of $cases that have samples.
# $half is native or qemu. $subjects is "softib", or the two commits of a race.

include "figures";

def figures:
  group_by([.contender, .size])
  | map((map(.value)) as $samples | .[0]
        | {contender, size, median: ($samples | median), $samples}
        | if .size == 0 then del(.size) else . end);

def median_of($contender): first(.figures[] | select(.contender == $contender).median) // null;

# A target is a ratio to another contender, or to softib in another case, or a plain figure. In
# a race it applies to the second commit, unless it is a ratio to that commit.
def judge($case; $all):
  select((.half // $half) == $half)
  | . as $target
  | (($subjects | split(" ")) - [.against] | last) as $subject
  | (if .against then $case | median_of($target.against)
     elif .case then first($all[] | select(.name == $target.case) | median_of($subject)) // null
     else 1 end) as $base
  | ($case | median_of($subject)) as $own
  | select($base and $own)
  | .reached = $own / $base
  | .met = (.reached >= (.least // -infinite) and .reached <= (.most // infinite));

[inputs | split(" ") | {case: .[0], contender: .[1], size: (.[2] | tonumber), value: (.[3] | tonumber)}]
  as $samples
| $cases[0]
| map(.name as $name | .figures = ($samples | map(select(.case == $name)) | figures)
      | select(.figures != []))
| . as $all
| map(. as $case | .targets = [.targets[]? | judge($case; $all)])
