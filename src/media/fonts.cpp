#include "media/fonts.h"

#include <fontconfig/fontconfig.h>
#include <ft2build.h>
#include FT_FREETYPE_H

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "oncelook/draw.h"

namespace oncelook {
namespace {

constexpr int kMaxFontSize = 2048;
constexpr size_t kMaxTextLength = 200;
constexpr size_t kMaxGlyphCacheBytes = 32 << 20;

struct Glyph {
  int left = 0;
  int top = 0;
  int advance = 0;
  TextMask mask;
};

std::u32string code_points(std::string_view text) {
  std::u32string points;
  while (!text.empty() && points.size() < kMaxTextLength) {
    FcChar32 point = 0;
    const int length = FcUtf8ToUcs4(reinterpret_cast<const FcChar8*>(text.data()), &point,
                                    static_cast<int>(text.size()));
    points += length <= 0 ? U'\uFFFD' : std::max<char32_t>(point, U' ');
    text.remove_prefix(std::max(length, 1));
  }
  return points;
}

// The system's fonts, best first, and the glyphs drawn so far. FreeType needs one caller at a time.
class Fonts {
 public:
  static Fonts& shared() {
    static Fonts fonts;
    return fonts;
  }

  Fonts(const Fonts&) = delete;
  Fonts& operator=(const Fonts&) = delete;
  ~Fonts() {
    if (fonts_ != nullptr) FcFontSetDestroy(fonts_);
    if (config_ != nullptr) FcConfigDestroy(config_);
    FT_Done_FreeType(library_);
  }

  bool has(char32_t point) {
    const std::scoped_lock lock(mutex_);
    return face_with(point) != nullptr;
  }

  // Null where no font is installed.
  std::shared_ptr<const Glyph> glyph(char32_t point, int size) {
    const std::scoped_lock lock(mutex_);
    if (cached_bytes_ > kMaxGlyphCacheBytes) {
      glyphs_.clear();
      cached_bytes_ = 0;
    }
    auto [entry, is_new] = glyphs_.try_emplace({point, size});
    if (is_new) entry->second = render(point, size);
    return entry->second;
  }

 private:
  Fonts() {
    if (config_ == nullptr || FT_Init_FreeType(&library_) != 0) return;
    FcPattern* wish = FcNameParse(reinterpret_cast<const FcChar8*>("sans-serif:outline=true"));
    FcConfigSubstitute(config_, wish, FcMatchPattern);
    FcDefaultSubstitute(wish);
    FcResult result{};
    fonts_ = FcFontSort(config_, wish, /*trim=*/FcFalse, nullptr, &result);
    FcPatternDestroy(wish);
  }

  FT_Face face_with(char32_t point) {
    for (int rank = 0; fonts_ != nullptr && rank < fonts_->nfont; ++rank) {
      FcCharSet* characters = nullptr;
      FcPatternGetCharSet(fonts_->fonts[rank], FC_CHARSET, 0, &characters);
      if (characters == nullptr || !FcCharSetHasChar(characters, point)) continue;
      FT_Face face = open(rank);
      if (face != nullptr && FT_IS_SCALABLE(face)) return face;
    }
    return nullptr;
  }

  FT_Face open(int rank) {
    auto [entry, is_new] = faces_.try_emplace(rank, nullptr);
    FcChar8* file = nullptr;
    if (is_new && FcPatternGetString(fonts_->fonts[rank], FC_FILE, 0, &file) == FcResultMatch) {
      int index = 0;
      FcPatternGetInteger(fonts_->fonts[rank], FC_INDEX, 0, &index);
      FT_New_Face(library_, reinterpret_cast<const char*>(file), index, &entry->second);
    }
    return entry->second;
  }

  std::shared_ptr<const Glyph> render(char32_t point, int size) {
    FT_Face face = face_with(point);
    // Any font draws its box for a missing character.
    if (face == nullptr) face = face_with(U'0');
    if (face == nullptr || FT_Set_Pixel_Sizes(face, 0, size) != 0 ||
        FT_Load_Char(face, point, FT_LOAD_RENDER | FT_LOAD_NO_BITMAP) != 0) {
      return nullptr;
    }
    const FT_Bitmap& bitmap = face->glyph->bitmap;
    Glyph glyph{face->glyph->bitmap_left,
                face->glyph->bitmap_top,
                static_cast<int>((face->glyph->advance.x + 32) / 64),
                {static_cast<int>(bitmap.width), static_cast<int>(bitmap.rows)}};
    for (int y = 0; y < glyph.mask.height; ++y) {
      const uint8_t* row = bitmap.buffer + y * bitmap.pitch;
      glyph.mask.coverage.insert(glyph.mask.coverage.end(), row, row + bitmap.width);
    }
    cached_bytes_ += sizeof glyph + glyph.mask.coverage.size();
    return std::make_shared<const Glyph>(std::move(glyph));
  }

  std::mutex mutex_;
  FcConfig* config_ = FcInitLoadConfigAndFonts();
  FT_Library library_ = nullptr;
  FcFontSet* fonts_ = nullptr;
  std::map<int, FT_Face> faces_;
  std::map<std::pair<char32_t, int>, std::shared_ptr<const Glyph>> glyphs_;
  size_t cached_bytes_ = 0;
};

// A line of glyphs, with a margin at each end for letters that overhang their advance.
struct TextLine {
  TextLine(std::string_view text, int font_size) {
    font_size = std::clamp(font_size, 1, kMaxFontSize);
    for (const char32_t point : code_points(text)) {
      if (auto glyph = Fonts::shared().glyph(point, font_size)) {
        size.width += std::max(0, glyph->advance);
        glyphs.push_back(std::move(glyph));
      }
    }
    if (glyphs.empty()) return;
    margin = (font_size + 2) / 4;
    baseline = font_size;
    size = {size.width + 2 * margin, font_size + (font_size + 1) / 3};
  }

  std::vector<std::shared_ptr<const Glyph>> glyphs;
  PictureSize size;
  int margin = 0;
  int baseline = 0;
};

}  // namespace

TextMask render_text(std::string_view text, int font_size) {
  const TextLine line(text, font_size);
  TextMask mask{line.size.width, line.size.height};
  mask.coverage.resize(static_cast<size_t>(mask.width) * mask.height);
  int pen = line.margin;
  for (const auto& glyph : line.glyphs) {
    const int left = pen + glyph->left;
    const int top = line.baseline - glyph->top;
    for (int y = std::max(0, -top); y < std::min(glyph->mask.height, mask.height - top); ++y) {
      for (int x = std::max(0, -left); x < std::min(glyph->mask.width, mask.width - left); ++x) {
        uint8_t& value = mask.coverage[static_cast<size_t>(top + y) * mask.width + left + x];
        value = std::max(value, glyph->mask.coverage[y * glyph->mask.width + x]);
      }
    }
    pen += std::max(0, glyph->advance);
  }
  return mask;
}

PictureSize measure_text(std::string_view text, int font_size) {
  return TextLine(text, font_size).size;
}

bool can_draw_text(std::string_view text) {
  return std::ranges::all_of(code_points(text),
                             [](char32_t point) { return Fonts::shared().has(point); });
}

}  // namespace oncelook
