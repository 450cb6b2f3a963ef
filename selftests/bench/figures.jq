# SPDX-License-Identifier: GPL-2.0
# What the tables share: medians, and how figures are printed.

def median: sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2;

# Rounds to three significant digits.
def short:
  if . == 0 then 0 else (2 - (fabs | log10 | floor)) as $digits
    | if $digits > 0 then . * pow(10; $digits) | round / pow(10; $digits)
      else . / pow(10; -$digits) | round * pow(10; -$digits) end
  end;

def median_and_range: "\(median | short) (\(min | short) to \(max | short))";
