# SPDX-License-Identifier: GPL-2.0
# Prints results as Markdown: a table for two guests, and one for one. If $subjects is two commits,
# they are the columns, followed by the ratio of their medians.

include "figures";

def cell($contender):
  first(.figures[] | select(.contender == $contender).samples | median_and_range) // "";

def verdict:
  (if .against then "\(.reached | short) × \(.against); "
   elif .case then "\(.reached | short) × `\(.case)`; " else "" end)
  + (if .least then "at least \(.least)" else "at most \(.most)" end)
  + (if .met then "" else ", **missed**" end);

def ratio($commits):
  [.figures[] | {(.contender): .median}] | add | [.[$commits[]]] as [$first, $second]
  | if $first > 0 then $second / $first | short else "" end;

($subjects | split(" ") | if length == 2 then . else null end) as $commits
| ($commits // ["softib", "rxe", "siw", "sockets"]) as $contenders
| ($contenders + [$commits // empty | "\(.[1]) / \(.[0])"]) as $headings
| map(select(.sizes | not)) | group_by(-.guests)[]
| "",
  "| \(if .[0].guests == 2 then "Two guests" else "One guest" end) | Case | \($headings | join(" | ")) | Targets |",
  "|---|---|\($headings | map("---") | join("|"))|---|",
  (.[] | "| \(.title), \(.unit) | `\(.name)` | \([cell($contenders[]), ratio($commits // empty)] | join(" | ")) | \(.targets | map(verdict) | join("<br>")) |")
