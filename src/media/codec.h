#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "oncelook/picture.h"

namespace oncelook {

/// A picture file in memory.
struct EncodedPicture {
  std::string_view bytes;
  std::string_view name;

  const uint8_t* data() const { return reinterpret_cast<const uint8_t*>(bytes.data()); }
  [[noreturn]] void fail_damaged(std::string_view format, std::string_view cause) const;
};

/// A picture as it is stored, before it is turned upright.
struct StoredPicture {
  PictureSize size;
  /// EXIF's number, from 1 to 8.
  int orientation = 1;
  Image rgb;
  std::string note;

  /// Throws Error if the size is empty or past the limits.
  void set_size(const EncodedPicture& file, int64_t width, int64_t height);
};

enum class Extent { header, pixels };

StoredPicture decode_jpeg(const EncodedPicture& file, Extent extent);
StoredPicture decode_png(const EncodedPicture& file, Extent extent);
StoredPicture decode_tiff(const EncodedPicture& file, Extent extent);
StoredPicture decode_webp(const EncodedPicture& file, Extent extent);

std::string encode_jpeg(ImageView rgb);
std::string encode_png(ImageView rgb);
std::string encode_tiff(ImageView rgb);
std::string encode_webp(ImageView rgb);

}  // namespace oncelook
