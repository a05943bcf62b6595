#include <algorithm>
#include <array>
#include <cmath>

#include "media/fonts.h"
#include "oncelook/draw.h"

namespace oncelook {
namespace {

// Lays one colour on pixels of one format.
class Brush {
 public:
  Brush(Color color, PixelFormat format)
      : values_{color.red, color.green, color.blue}, step_(bytes_per_pixel(format)) {
    if (format == PixelFormat::bgr || format == PixelFormat::bgra)
      std::swap(values_[0], values_[2]);
    if (format == PixelFormat::grey) values_[0] = (color.red + 2 * color.green + color.blue) / 4;
  }

  void blend(uint8_t* row, int x, int coverage) const {
    uint8_t* pixel = row + x * step_;
    for (int channel = 0; channel < std::min(step_, 3); ++channel) {
      pixel[channel] =
          (values_[channel] * coverage + pixel[channel] * (255 - coverage) + 127) / 255;
    }
  }

 private:
  std::array<int, 3> values_;
  int step_;
};

// The nearest pixel edge from 0 to `size`.
int nearest_edge(float value, int size) {
  return value > 0 ? static_cast<int>(std::min<double>(value + 0.5, size)) : 0;
}

}  // namespace

void fill_rectangle(Image& image, const Box& box, Color color, float opacity) {
  const Brush brush(color, image.format());
  const int coverage = nearest_edge(opacity * 255, 255);
  const int left = nearest_edge(box.x1, image.width());
  const int right = nearest_edge(box.x2, image.width());
  const int bottom = nearest_edge(box.y2, image.height());
  for (int y = nearest_edge(box.y1, image.height()); y < bottom; ++y) {
    for (int x = left; x < right; ++x) brush.blend(image.row(y), x, coverage);
  }
}

void draw_rectangle(Image& image, const Box& box, Color color, int line_width) {
  const auto line = static_cast<float>(line_width);
  const auto left = static_cast<float>(nearest_edge(box.x1 - line / 2, image.width()));
  const auto top = static_cast<float>(nearest_edge(box.y1 - line / 2, image.height()));
  const auto right = static_cast<float>(nearest_edge(box.x2 + line / 2, image.width()));
  const auto bottom = static_cast<float>(nearest_edge(box.y2 + line / 2, image.height()));
  fill_rectangle(image, {left, top, right, std::min(top + line, bottom)}, color);
  fill_rectangle(image, {left, std::max(bottom - line, top), right, bottom}, color);
  fill_rectangle(image, {left, top, std::min(left + line, right), bottom}, color);
  fill_rectangle(image, {std::max(right - line, left), top, right, bottom}, color);
}

void draw_line(Image& image, const Line& line, Color color, int line_width) {
  const Brush brush(color, image.format());
  const Point from = line.from;
  const Point to = line.to;
  const float reach = static_cast<float>(line_width) / 2 + 0.5F;
  const float dx = to.x - from.x;
  const float dy = to.y - from.y;
  const float squared_length = std::max(dx * dx + dy * dy, 1e-6F);
  const int bottom = nearest_edge(std::max(from.y, to.y) + reach, image.height());
  for (int y = nearest_edge(std::min(from.y, to.y) - reach, image.height()); y < bottom; ++y) {
    const float down = static_cast<float>(y) + 0.5F - from.y;
    // The part of the line that comes within reach of this row.
    const auto x_at = [&](float height, float if_level) {
      return from.x + dx * (dy == 0 ? if_level : std::clamp(height / dy, 0.0F, 1.0F));
    };
    const float above = x_at(down - reach, 0);
    const float below = x_at(down + reach, 1);
    const int right = nearest_edge(std::max(above, below) + reach, image.width());
    for (int x = nearest_edge(std::min(above, below) - reach, image.width()); x < right; ++x) {
      const float across = static_cast<float>(x) + 0.5F - from.x;
      const float along = std::clamp((across * dx + down * dy) / squared_length, 0.0F, 1.0F);
      const float distance = std::hypot(across - along * dx, down - along * dy);
      brush.blend(image.row(y), x, nearest_edge((reach - distance) * 255, 255));
    }
  }
}

void draw_text(Image& image, int x, int y, std::string_view text, int font_size, Color color) {
  const Brush brush(color, image.format());
  const TextMask mask = render_text(text, font_size);
  for (int row = std::max(0, -y); row < std::min(mask.height, image.height() - y); ++row) {
    const uint8_t* coverage = &mask.coverage[static_cast<size_t>(row) * mask.width];
    for (int column = std::max(0, -x); column < std::min(mask.width, image.width() - x); ++column) {
      if (coverage[column] != 0) brush.blend(image.row(y + row), x + column, coverage[column]);
    }
  }
}

}  // namespace oncelook
