#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "oncelook/counting.h"
#include "oncelook/detection.h"
#include "oncelook/image.h"
#include "oncelook/picture.h"

// Drawing on an Image of any pixel format. What falls outside it is left out. Several threads may
// draw at once, each on its own Image.
namespace oncelook {

struct Color {
  uint8_t red = 0;
  uint8_t green = 0;
  uint8_t blue = 0;

  bool operator==(const Color&) const = default;
};

struct DrawOptions {
  /// In pixels. 0 suits the picture's size. The labels grow with it.
  int line_width = 0;
  /// DetectOptions::tile. Where it is set, lines and labels suit a view of a few tiles.
  int tile = 0;
  bool labels = true;
  /// Whether a label gives the score after the name.
  bool scores = true;
};

/// Draws each box in its class's colour. A class past the end of `names` shows its number.
/// `track_ids` go before the names.
void draw_detections(Image& image, std::span<const Detection> detections,
                     std::span<const std::string> names, const DrawOptions& options = {},
                     std::span<const int> track_ids = {});

/// Outlines each line and zone, with its number.
void draw_regions(Image& image, const Regions& regions, const DrawOptions& options = {});

/// Lists the totals in the top left corner.
void draw_tallies(Image& image, std::span<const Tally> tallies, const DrawOptions& options = {});

/// The latest places of each track's centre.
class Trails {
 public:
  void update(const Tracks& tracks);
  void draw(Image& image, std::span<const int> ids, const DrawOptions& options = {}) const;

 private:
  struct Trail {
    int class_id = 0;
    std::vector<Point> points;
  };
  std::map<int, Trail> trails_;
};

/// The same class always has the same colour, and neighbouring classes differ clearly.
Color class_color(int class_id);

/// Corners are rounded to whole pixels. `opacity` is from 0 to 1.
void fill_rectangle(Image& image, const Box& box, Color color, float opacity = 1);

/// The line is centred on the box's edge, and moves inward where the picture ends.
void draw_rectangle(Image& image, const Box& box, Color color, int line_width);

/// With smooth edges and round ends.
void draw_line(Image& image, const Line& line, Color color, int line_width);

/// The space that one line of UTF-8 `text` takes in a font of `font_size` pixels.
PictureSize measure_text(std::string_view text, int font_size);

/// Draws one line with its top left corner at (x, y), in the system's fonts.
void draw_text(Image& image, int x, int y, std::string_view text, int font_size, Color color);

/// Whether the installed fonts have every character of `text`. Loads those that it needs.
bool can_draw_text(std::string_view text);

}  // namespace oncelook
