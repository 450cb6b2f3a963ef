# SPDX-License-Identifier: GPL-2.0
# Turns lines of "NETWORK FIGURE VALUE" into Markdown: a table each for shapers, for shared shapers
# and for round trips. A target is judged by the medians, or by every sample if it is "none".

include "figures";

def cell($figure): (.[$figure] // empty | median_and_range) // "";

def verdict($met): if $met then "met" else "**missed**" end;

def ratio($own; $other; $least):
  select(.[$own] and .[$other]) | [.[$own, $other] | median] as [$value, $base]
  | if $base == 0 then "\($other) delivered nothing"
    else "\($own): \($value / $base | short) × \($other); at least \($least), "
         + verdict($value >= $least * $base) end;

def resent($type; $percent):
  .["\($type)-resent"] // empty | "\($type): under \($percent)% resent, \(verdict(median < $percent))";

def shares: "tcp-first-softib", "tcp-first-tcp", "softib-first-softib", "softib-first-tcp";

def row: "| \(join(" | ")) |";

def table($headings; $figures; targets):
  select(length > 0)
  | ($headings + ["Targets"] | row, "|\(map("---") | join("|"))|"),
    (.[] | ["`\(.name)`", cell($figures[]), ([targets] | join("<br>"))] | row),
    "";

reduce (inputs | split(" ")) as [$name, $figure, $value]
  ({}; .[$name].name = $name | .[$name][$figure] += [$value | tonumber])
| [.[]]
| (map(select(.name | startswith("rtt") | not))
   | table(["Shaper", "softib, Mbit/s", "TCP, Mbit/s", "Frames resent, %", "RC resends"];
           ["softib", "tcp", "softib-resent", "softib-rc-resends"];
           ratio("softib"; "tcp"; 0.85), resent("softib"; 5),
           (.["softib-rc-resends"] // empty | "no RC resend, \(verdict(max == 0))"))),
  (map(select(.["tcp-first-tcp"]))
   | table(["Share of the link", "TCP first: softib", "TCP first: TCP", "softib first: softib",
            "softib first: TCP"];
           [shares];
           "each at least 0.3, \(verdict([.[shares] | median] | min >= 0.3))")),
  (map(select(.name | startswith("rtt")))
   | table(["Round trip", "softib, Mbit/s", "softib_roce, Mbit/s", "rxe, Mbit/s", "TCP, Mbit/s",
            "softib resent, %", "softib_roce resent, %"];
           ["softib", "softib_roce", "rxe", "tcp", "softib-resent", "softib_roce-resent"];
           ratio("softib", "softib_roce"; "rxe"; 1), ratio("softib"; "tcp"; 0.8),
           resent("softib", "softib_roce"; 2)))
