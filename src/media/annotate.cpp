#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "media/pen.h"
#include "oncelook/draw.h"

namespace oncelook {
namespace {

constexpr int kLeastFontSize = 11;
// Past these limits the weaker boxes go without: their labels would only hide the picture.
constexpr size_t kMaxLabels = 300;
constexpr double kMaxLabelledShare = 0.25;
// A label that better ones would hide more of is left out.
constexpr float kMaxHiddenShare = 0.25F;

constexpr Color kPalette[] = {
    {0, 102, 255},   {255, 196, 0},  {226, 30, 70},   {0, 214, 143},   {140, 60, 230},
    {255, 138, 36},  {40, 214, 245}, {208, 20, 160},  {168, 228, 40},  {10, 60, 160},
    {255, 150, 190}, {0, 128, 110},  {176, 70, 10},   {176, 160, 255}, {250, 240, 90},
    {30, 130, 30},   {130, 20, 70},  {130, 245, 210}, {255, 104, 92},
};

Color text_color_on(Color ground) {
  const int brightness = 299 * ground.red + 587 * ground.green + 114 * ground.blue;
  return brightness > 135'000 ? Color{16, 16, 24} : Color{255, 255, 255};
}

struct Label {
  std::string text;
  Box place;
  Color ground;
};

std::string label_text(const Detection& detection, std::span<const std::string> names,
                       bool with_score) {
  std::string name = class_name(names, detection.class_id);
  return with_score ? fmt::format("{} {:.2f}", name, detection.confidence) : name;
}

float covered_area(const Box& place, std::span<const Label> labels) {
  float area = 0;
  for (const Label& label : labels) {
    const Box& other = label.place;
    area += std::max(0.0F, std::min(place.x2, other.x2) - std::max(place.x1, other.x1)) *
            std::max(0.0F, std::min(place.y2, other.y2) - std::max(place.y1, other.y1));
  }
  return area;
}

// A place at a corner of `frame`, inside the picture, that hides the least of earlier labels.
Box place_label(const Box& frame, PictureSize size, const Image& image,
                std::span<const Label> earlier) {
  const auto width = static_cast<float>(size.width);
  const auto height = static_cast<float>(size.height);
  const auto inside = [](float start, int length, int room) {
    return std::max(0.0F, std::min(std::floor(start + 0.5F), static_cast<float>(room - length)));
  };
  Box best;
  float least = std::numeric_limits<float>::infinity();
  for (const float top : {frame.y1 - height, frame.y1, frame.y2, frame.y2 - height}) {
    for (const float left : {frame.x1, frame.x2 - width}) {
      const float x = inside(left, size.width, image.width());
      const float y = inside(top, size.height, image.height());
      const Box place{x, y, x + width, y + height};
      const float covered = covered_area(place, earlier);
      if (covered == 0) return place;
      if (covered < least) {
        least = covered;
        best = place;
      }
    }
  }
  return best;
}

}  // namespace

Color class_color(int class_id) {
  return kPalette[static_cast<unsigned>(class_id) % std::size(kPalette)];
}

Pen pen_for(const Image& image, const DrawOptions& options) {
  const double side = std::sqrt(1.0 * image.width() * image.height());
  const double scale = options.line_width > 0
                           ? std::min(options.line_width, kMaxPictureSide)
                           : (options.tile > 0 ? std::min(side, 2.0 * options.tile) : side) / 300;
  return {std::max(1, static_cast<int>(std::lround(scale))),
          std::max(kLeastFontSize, static_cast<int>(std::lround(1 + 6.5 * scale)))};
}

void draw_detections(Image& image, std::span<const Detection> detections,
                     std::span<const std::string> names, const DrawOptions& options,
                     std::span<const int> track_ids) {
  const auto [line_width, font_size] = pen_for(image, options);

  // The first detections are the best, so they choose their places first and are drawn last.
  for (size_t i = detections.size(); i-- > 0;) {
    draw_rectangle(image, detections[i].box, class_color(detections[i].class_id), line_width);
  }
  if (!options.labels) return;
  std::vector<Label> labels;
  double room = kMaxLabelledShare * image.width() * image.height();
  for (size_t i = 0; i < std::min(detections.size(), kMaxLabels); ++i) {
    const Detection& detection = detections[i];
    std::string text = label_text(detection, names, options.scores);
    if (i < track_ids.size()) text = fmt::format("#{} {}", track_ids[i], text);
    const Box& box = detection.box;
    const float half = static_cast<float>(line_width) / 2;
    const Box place = place_label({box.x1 - half, box.y1 - half, box.x2 + half, box.y2 + half},
                                  measure_text(text, font_size), image, labels);
    if (covered_area(place, labels) > kMaxHiddenShare * place.area()) continue;
    labels.push_back({std::move(text), place, class_color(detection.class_id)});
    room -= place.area();
    if (room <= 0) break;
  }
  for (size_t i = labels.size(); i-- > 0;) {
    const auto& [text, place, ground] = labels[i];
    fill_rectangle(image, place, ground);
    draw_text(image, static_cast<int>(place.x1), static_cast<int>(place.y1), text, font_size,
              text_color_on(ground));
  }
}

}  // namespace oncelook
