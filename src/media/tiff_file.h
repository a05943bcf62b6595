#pragma once

#include <tiffio.h>

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

namespace oncelook {

/// The most samples that a strip or a tile may hold, and the most bytes that libtiff takes at once.
inline constexpr int64_t kMaxTiffBlock = int64_t{1} << 31;

/// A TIFF file, open in libtiff. Errors are kept here and not printed.
class TiffFile {
 public:
  /// Reads `bytes`, which must outlive this object. Pixels are taken from `skip` bytes past the
  /// place that the first directory gives.
  explicit TiffFile(std::string_view bytes, uint64_t skip = 0);
  /// Writes into `output`, which is complete once this object is gone. BigTIFF may pass 4 GiB.
  TiffFile(std::FILE* output, bool big_tiff);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;
  ~TiffFile();

  /// Null if the file could not be opened.
  TIFF* get() const { return tiff_; }
  /// The latest error.
  const std::string& error() const { return error_; }

  /// A tag's value, its default in the standard, or else `absent`.
  template <typename T>
  T field(uint32_t tag, T absent = 0) const {
    TIFFGetFieldDefaulted(tiff_, tag, &absent);
    return absent;
  }

 private:
  void open(const char* mode);

  std::string_view bytes_;
  std::FILE* output_ = nullptr;
  uint64_t size_ = 0;
  uint64_t position_ = 0;
  std::string error_ = "it ends early";
  TIFF* tiff_ = nullptr;
};

}  // namespace oncelook
