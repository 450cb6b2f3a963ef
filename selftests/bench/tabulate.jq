# SPDX-License-Identifier: GPL-2.0
# Prints results as Markdown: a table for two guests, and one for one.

include "figures";

def cell($contender):
  first(.figures[] | select(.contender == $contender).samples | median_and_range) // "";

def verdict:
  (if .against then "\(.reached | short) × \(.against); "
   elif .case then "\(.reached | short) × `\(.case)`; " else "" end)
  + (if .least then "at least \(.least)" else "at most \(.most)" end)
  + (if .met then "" else ", **missed**" end);

["softib", "rxe", "siw", "sockets"] as $contenders
| map(select(.sizes | not)) | group_by(-.guests)[]
| "",
  "| \(if .[0].guests == 2 then "Two guests" else "One guest" end) | Case | \($contenders | join(" | ")) | Targets |",
  "|---|---|---|---|---|---|---|",
  (.[] | "| \(.title), \(.unit) | `\(.name)` | \([cell($contenders[])] | join(" | ")) | \(.targets | map(verdict) | join("<br>")) |")
