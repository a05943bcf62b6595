#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Inline SVG for the report, whose style sheet gives the colours.

namespace oncelook {

struct ChartLine {
  std::string name;
  /// From 0 to 1, at even steps from x = 0 to x = 1.
  std::span<const double> values;
  /// A class of the style sheet.
  std::string_view style;
  /// Any CSS colour, for the style "named".
  std::string colour = "none";
};

/// Both axes run from 0 to 1. Pointing at a line shows its name.
std::string line_chart(std::string_view x_title, std::string_view y_title,
                       std::span<const ChartLine> lines);

/// A small curve without axes, for a row of a table.
std::string spark_line(std::span<const double> values);

/// Counts by true class and detected class, in which kBackground stands for nothing.
using Confusions = std::map<std::pair<int, int>, int64_t>;
inline constexpr int kBackground = -1;

/// A row for each true class and a column for each detected one, shaded by share of the row.
std::string confusion_chart(const Confusions& counts, std::span<const std::string> names);

}  // namespace oncelook
