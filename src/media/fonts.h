#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace oncelook {

/// One line of text as coverage from 0 to 255, top row first. Its size depends on the font size and
/// the advances, not on the letters' shapes.
struct TextMask {
  int width = 0;
  int height = 0;
  std::vector<uint8_t> coverage;
};

/// Takes each character from the first of the system's fonts that has it. The mask is empty where
/// no font is installed.
TextMask render_text(std::string_view text, int font_size);

}  // namespace oncelook
