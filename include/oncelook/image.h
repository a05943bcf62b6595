#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace oncelook {

/// The order of the bytes of one pixel. Alpha is ignored.
enum class PixelFormat { rgb, bgr, rgba, bgra, grey };

constexpr int bytes_per_pixel(PixelFormat format) {
  if (format == PixelFormat::grey) return 1;
  return format == PixelFormat::rgb || format == PixelFormat::bgr ? 3 : 4;
}

/// 8-bit pixels that somebody else owns, top row first.
struct ImageView {
  const uint8_t* pixels = nullptr;
  int width = 0;
  int height = 0;
  /// Bytes from one row to the next.
  std::ptrdiff_t stride = 0;
  PixelFormat format = PixelFormat::rgb;

  [[nodiscard]] const uint8_t* row(int y) const { return pixels + y * stride; }
};

/// Owns 8-bit pixels, with no gap between rows.
class Image {
 public:
  Image() = default;
  /// The pixels start undefined.
  Image(int width, int height, PixelFormat format = PixelFormat::rgb)
      : width_(width), height_(height), format_(format) {
    pixels_ = std::make_unique_for_overwrite<uint8_t[]>(stride() * height);
  }

  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int height() const { return height_; }
  [[nodiscard]] PixelFormat format() const { return format_; }
  [[nodiscard]] std::ptrdiff_t stride() const {
    return std::ptrdiff_t{width_} * bytes_per_pixel(format_);
  }
  [[nodiscard]] uint8_t* row(int y) { return pixels_.get() + y * stride(); }
  [[nodiscard]] ImageView view() const {
    return {pixels_.get(), width_, height_, stride(), format_};
  }
  operator ImageView() const { return view(); }

 private:
  std::unique_ptr<uint8_t[]> pixels_;
  int width_ = 0;
  int height_ = 0;
  PixelFormat format_ = PixelFormat::rgb;
};

}  // namespace oncelook
