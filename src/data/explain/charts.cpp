#include "data/explain/charts.h"

#include <fmt/format.h>

#include <algorithm>

#include "data/explain/markup.h"

namespace oncelook {
namespace {

constexpr size_t kMostMatrixClasses = 80;

std::string polyline_points(std::span<const double> values, int width, int height) {
  std::string points;
  for (size_t i = 0; i < values.size(); ++i) {
    const bool inside_flat =
        i > 0 && i + 1 < values.size() && values[i - 1] == values[i] && values[i] == values[i + 1];
    if (inside_flat) continue;
    points += fmt::format("{:.1f},{:.1f} ",
                          width * static_cast<double>(i) / static_cast<double>(values.size() - 1),
                          height * (1 - values[i]));
  }
  return points;
}

/// The classes that occur, in order, and then the background. Of too many, the most confused.
std::vector<int> matrix_classes(const Confusions& counts) {
  std::map<int, int64_t> errors;
  for (const auto& [cell, count] : counts) {
    for (const int id : {cell.first, cell.second}) {
      if (id != kBackground) errors[id] += cell.first == cell.second ? 0 : count;
    }
  }
  std::vector<int> classes;
  classes.reserve(errors.size() + 1);
  for (const auto& entry : errors) classes.push_back(entry.first);
  std::ranges::stable_sort(classes, std::greater(), [&](int id) { return errors[id]; });
  classes.resize(std::min(classes.size(), kMostMatrixClasses));
  std::ranges::sort(classes);
  classes.push_back(kBackground);
  return classes;
}

}  // namespace

std::string line_chart(std::string_view x_title, std::string_view y_title,
                       std::span<const ChartLine> lines) {
  constexpr int kWidth = 440;
  constexpr int kHeight = 300;
  std::string svg = fmt::format(
      R"svg(<svg class="chart" role="img" aria-label="{1} against {0}" viewBox="-52 -12 {2} {3}">)svg"
      R"svg(<text x="{4}" y="{5}" text-anchor="middle">{0}</text>)svg"
      R"svg(<text transform="translate(-38 {6}) rotate(-90)" text-anchor="middle">{1}</text>)svg",
      x_title, y_title, kWidth + 68, kHeight + 56, kWidth / 2, kHeight + 38, kHeight / 2);
  for (int tick = 0; tick <= 5; ++tick) {
    const int x = kWidth * tick / 5;
    const int y = kHeight - kHeight * tick / 5;
    svg += fmt::format(R"(<path class="rule" d="M{0} 0V{1}M0 {2}H{3}"/>)"
                       R"(<text x="{0}" y="{4}" text-anchor="middle">{6:.1f}</text>)"
                       R"(<text x="-7" y="{5}" text-anchor="end">{6:.1f}</text>)",
                       x, kHeight, y, kWidth, kHeight + 18, y + 4, tick / 5.0);
  }
  for (const ChartLine& line : lines) {
    svg += fmt::format(
        R"(<polyline class="{}" style="--line:{}" points="{}"><title>{}</title></polyline>)",
        line.style, line.colour, polyline_points(line.values, kWidth, kHeight),
        escape_markup(line.name));
  }
  return svg + "</svg>";
}

std::string spark_line(std::span<const double> values) {
  return fmt::format(
      R"(<svg class="spark" viewBox="0 0 100 24"><polygon points="0,24 {}100,24"/></svg>)",
      polyline_points(values, 100, 24));
}

std::string confusion_chart(const Confusions& counts, std::span<const std::string> names) {
  const std::vector<int> classes = matrix_classes(counts);
  const auto size = static_cast<int>(classes.size());
  const int cell = std::clamp(960 / size, 12, 56);
  const int font = std::min(13, cell - 2);
  const int margin = 12 * font;
  const auto name = [&](int id) { return id == kBackground ? "(nothing)" : names[id]; };
  std::map<int, int64_t> row_totals;
  for (const auto& [place, count] : counts) row_totals[place.first] += count;

  std::string svg = fmt::format(
      R"(<svg class="matrix" role="img" aria-label="Confusion matrix" width="{0}" height="{0}" )"
      R"(viewBox="-{1} -{1} {0} {0}" font-size="{2}">)",
      margin + size * cell + 1, margin, font);
  for (int i = 0; i <= size; ++i) {
    svg += fmt::format(R"(<path class="rule" d="M{0} 0V{1}M0 {0}H{1}"/>)", i * cell, size * cell);
  }
  for (int row = 0; row < size; ++row) {
    const int middle = row * cell + cell / 2 + font / 3;
    svg += fmt::format(R"svg(<text x="-6" y="{0}" text-anchor="end">{1}</text>)svg"
                       R"svg(<text transform="translate({0} -6) rotate(-90)">{1}</text>)svg",
                       middle, escape_markup(shorten(name(classes[row]), 18)));
    for (int column = 0; column < size; ++column) {
      const auto found = counts.find({classes[row], classes[column]});
      if (found == counts.end()) continue;
      const double share =
          static_cast<double>(found->second) / static_cast<double>(row_totals[classes[row]]);
      svg += fmt::format(
          R"(<g><title>{} detected as {}: {}</title>)"
          R"(<rect class="{}" x="{}" y="{}" width="{}" height="{}" fill-opacity="{:.2f}"/>)",
          escape_markup(name(classes[row])), escape_markup(name(classes[column])), found->second,
          row == column ? "right" : "wrong", column * cell, row * cell, cell, cell,
          0.12 + 0.68 * share);
      if (cell >= 28) {
        svg += fmt::format(R"(<text x="{}" y="{}" text-anchor="middle">{}</text>)",
                           column * cell + cell / 2, middle, found->second);
      }
      svg += "</g>";
    }
  }
  return svg + "</svg>";
}

}  // namespace oncelook
