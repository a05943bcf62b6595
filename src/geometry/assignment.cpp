#include "geometry/assignment.h"

#include <algorithm>
#include <limits>

namespace oncelook {

// The Hungarian method: each row joins along the cheapest path to a free column. Most paths have
// one step, so the time is usually that of reading the gains.
std::vector<int> best_assignment(std::span<const float> gains, int rows, int columns) {
  const auto cost = [&](int row, int column) -> double {
    const float gain = column < columns ? gains[size_t{1} * row * columns + column] : 0;
    return gain > 0 ? -gain : 0;
  };
  // Spare columns let every row have one. The column after them holds the row that is joining.
  const int start = std::max(rows, columns);
  std::vector<double> row_price(rows);
  std::vector<double> column_price(start + 1);
  std::vector<int> owner(start + 1, -1);
  std::vector<int> came_from(start);
  for (int joining = 0; joining < rows; ++joining) {
    std::vector<double> slack(start, std::numeric_limits<double>::infinity());
    std::vector<char> reached(start + 1);
    owner[start] = joining;
    int at = start;
    while (owner[at] >= 0) {
      reached[at] = 1;
      const int row = owner[at];
      int next = -1;
      for (int column = 0; column < start; ++column) {
        if (reached[column]) continue;
        const double reduced = cost(row, column) - row_price[row] - column_price[column];
        if (reduced < slack[column]) {
          slack[column] = reduced;
          came_from[column] = at;
        }
        const bool ends_the_path = next >= 0 && slack[column] == slack[next] && owner[column] < 0;
        if (next < 0 || slack[column] < slack[next] || ends_the_path) next = column;
      }
      const double step = slack[next];
      for (int column = 0; column <= start; ++column) {
        if (reached[column]) {
          row_price[owner[column]] += step;
          column_price[column] -= step;
        } else {
          slack[column] -= step;
        }
      }
      at = next;
    }
    for (; at != start; at = came_from[at]) owner[at] = owner[came_from[at]];
  }
  std::vector<int> column_of(rows, -1);
  for (int column = 0; column < columns; ++column) {
    if (owner[column] >= 0 && cost(owner[column], column) < 0) column_of[owner[column]] = column;
  }
  return column_of;
}

}  // namespace oncelook
