#pragma once

#include <cstdint>
#include <cstdio>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"
#include "oncelook/picture.h"

namespace oncelook {

/// A picture file in memory.
struct EncodedPicture {
  std::string_view bytes;
  std::string_view name;
  /// The owner of `bytes`, if they are mapped.
  const MappedFile* mapped = nullptr;
  /// Of a TIFF stack.
  const StackPage* page = nullptr;

  /// Decoders call this for each row, so that a large file is never in memory beside its pixels.
  void passed_row(size_t row) const {
    constexpr size_t kRowsAtOnce = 256;
    if (mapped != nullptr && row % kRowsAtOnce == kRowsAtOnce - 1) mapped->release(mapped->bytes());
  }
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
// These go through the video module.
StoredPicture decode_bmp(const EncodedPicture& file, Extent extent);
StoredPicture decode_gif(const EncodedPicture& file, Extent extent);
StoredPicture decode_pnm(const EncodedPicture& file, Extent extent);

/// See stack_pages().
std::vector<StackPage> tiff_pages(const EncodedPicture& file);

void encode_jpeg(ImageView rgb, std::FILE* out);
void encode_png(ImageView rgb, std::FILE* out);
void encode_tiff(ImageView rgb, std::FILE* out);
void encode_webp(ImageView rgb, std::FILE* out);

}  // namespace oncelook
