#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "data/explain/markup.h"
#include "oncelook/draw.h"
#include "oncelook/explain.h"

namespace oncelook {
namespace {

constexpr float kFaintestCell = 0.01F;
constexpr size_t kMostLegendRows = 6;
// Lines around smaller cells would hide the picture.
constexpr float kLeastRuledCell = 6;

/// Grey and dim, so that every colour in the result is a class's.
Image backdrop(ImageView picture) {
  Image image = to_rgb(picture);
  for (int y = 0; y < image.height(); ++y) {
    for (uint8_t* pixel = image.row(y); pixel != image.row(y) + image.stride(); pixel += 3) {
      std::fill_n(pixel, 3,
                  static_cast<uint8_t>(20 + (2 * pixel[0] + 5 * pixel[1] + pixel[2]) / 12));
    }
  }
  return image;
}

Box cell_box(const HeadGrid& grid, int column, int row) {
  const auto x = [&](int at) {
    return grid.extent.x1 +
           grid.extent.width() * static_cast<float>(at) / static_cast<float>(grid.columns);
  };
  const auto y = [&](int at) {
    return grid.extent.y1 +
           grid.extent.height() * static_cast<float>(at) / static_cast<float>(grid.rows);
  };
  return {x(column), y(row), x(column + 1), y(row + 1)};
}

void draw_rules(Image& image, const HeadGrid& grid) {
  const Box cell = cell_box(grid, 0, 0);
  if (std::min(cell.width(), cell.height()) < kLeastRuledCell) return;
  const float width = std::ceil(static_cast<float>(std::max(image.width(), image.height())) / 1200);
  constexpr Color kRule{0, 0, 0};
  for (int column = 1; column < grid.columns; ++column) {
    const float x = std::round(cell_box(grid, column, 0).x1);
    fill_rectangle(image, {x, grid.extent.y1, x + width, grid.extent.y2}, kRule, 0.3F);
  }
  for (int row = 1; row < grid.rows; ++row) {
    const float y = std::round(cell_box(grid, 0, row).y1);
    fill_rectangle(image, {grid.extent.x1, y, grid.extent.x2, y + width}, kRule, 0.3F);
  }
}

/// The grid's size, then the strongest classes with the score of their best cell.
void draw_legend(Image& image, const HeadGrid& grid, std::span<const std::string> names) {
  std::map<int, float> best;
  for (const auto [class_id, confidence] : grid.cells) {
    if (confidence >= kFaintestCell) best[class_id] = std::max(best[class_id], confidence);
  }
  std::vector<std::pair<int, float>> classes(best.begin(), best.end());
  std::ranges::stable_sort(classes, std::greater(), &std::pair<int, float>::second);
  classes.resize(std::min(classes.size(), kMostLegendRows));

  const int font = std::max(10, std::min(image.width(), image.height()) / 34);
  int top = 0;
  const auto add_row = [&](const std::string& text, Color swatch) {
    const auto [width, height] = measure_text(text, font);
    const auto y = static_cast<float>(top);
    const auto side = static_cast<float>(height);
    fill_rectangle(image, {0, y, side + static_cast<float>(width), y + side}, {0, 0, 0}, 0.7F);
    fill_rectangle(image, {2, y + 2, side - 2, y + side - 2}, swatch);
    draw_text(image, height, top, text, font, {255, 255, 255});
    top += height;
  };
  add_row(fmt::format("{}x{} cells", grid.columns, grid.rows), {96, 96, 96});
  for (const auto& [class_id, confidence] : classes) {
    add_row(fmt::format("{} {:.2f}", shorten(class_name(names, class_id), 24), confidence),
            class_color(class_id));
  }
}

}  // namespace

Image draw_grid(ImageView picture, const HeadGrid& grid, std::span<const std::string> names) {
  Image image = backdrop(picture);
  for (int at = 0; at < std::ssize(grid.cells); ++at) {
    const auto [class_id, confidence] = grid.cells[at];
    if (confidence < kFaintestCell) continue;
    // The square root lets the weak cells show, which are the ones that explain a miss.
    fill_rectangle(image, cell_box(grid, at % grid.columns, at / grid.columns),
                   class_color(class_id), 0.9F * std::sqrt(std::min(confidence, 1.0F)));
  }
  draw_rules(image, grid);
  draw_legend(image, grid, names);
  return image;
}

}  // namespace oncelook
