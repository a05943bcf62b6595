#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "media/pen.h"
#include "oncelook/draw.h"

namespace oncelook {
namespace {

constexpr size_t kTrailPoints = 30;
constexpr Color kRegionColor{255, 255, 255};
constexpr Color kPanelColor{16, 16, 24};

// Returns the height that the text takes.
int draw_on_panel(Image& image, Point corner, std::string_view text, int font_size) {
  const PictureSize size = measure_text(text, font_size);
  const auto inside = [](float start, int room) {
    return std::floor(std::max(0.0F, std::min(start, static_cast<float>(room))));
  };
  const float x = inside(corner.x, image.width() - size.width);
  const float y = inside(corner.y, image.height() - size.height);
  fill_rectangle(image, {x, y, x + size.width, y + size.height}, kPanelColor, 0.8F);
  draw_text(image, static_cast<int>(x), static_cast<int>(y), text, font_size, kRegionColor);
  return size.height;
}

void draw_outline(Image& image, std::span<const Point> corners, std::string_view name, Pen pen) {
  // White on dark shows on any ground.
  for (const auto& [color, width] :
       {std::pair(kPanelColor, pen.line_width + 2), std::pair(kRegionColor, pen.line_width)}) {
    for (size_t i = 0; i < corners.size(); ++i) {
      draw_line(image, {corners[i], corners[(i + 1) % corners.size()]}, color, width);
    }
  }
  if (!corners.empty()) draw_on_panel(image, corners.front(), name, pen.font_size);
}

}  // namespace

void draw_regions(Image& image, const Regions& regions, const DrawOptions& options) {
  const Pen pen = pen_for(image, options);
  for (size_t i = 0; i < regions.zones.size(); ++i) {
    draw_outline(image, regions.zones[i], fmt::format("zone {}", i + 1), pen);
  }
  for (size_t i = 0; i < regions.lines.size(); ++i) {
    const Point ends[] = {regions.lines[i].from, regions.lines[i].to};
    draw_outline(image, ends, fmt::format("line {}", i + 1), pen);
  }
}

void draw_tallies(Image& image, std::span<const Tally> tallies, const DrawOptions& options) {
  const int font_size = pen_for(image, options).font_size;
  float top = 0;
  for (const Tally& tally : tallies) {
    const std::string text = fmt::format("{}: {}", tally.measure, tally.total());
    top += static_cast<float>(draw_on_panel(image, {0, top}, text, font_size));
  }
}

void Trails::update(const Tracks& tracks) {
  for (const int id : tracks.ended) trails_.erase(id);
  for (size_t i = 0; i < tracks.ids.size(); ++i) {
    Trail& trail = trails_[tracks.ids[i]];
    trail.class_id = tracks.detections.at(i).class_id;
    if (trail.points.size() == kTrailPoints) trail.points.erase(trail.points.begin());
    trail.points.push_back(centre_of(tracks.detections[i].box));
  }
}

void Trails::draw(Image& image, std::span<const int> ids, const DrawOptions& options) const {
  const int width = pen_for(image, options).line_width;
  for (const int id : ids) {
    const auto found = trails_.find(id);
    if (found == trails_.end()) continue;
    const auto& [class_id, points] = found->second;
    for (size_t i = 1; i < points.size(); ++i) {
      draw_line(image, {points[i - 1], points[i]}, class_color(class_id), width);
    }
  }
}

}  // namespace oncelook
