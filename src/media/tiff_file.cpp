#include "media/tiff_file.h"

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <memory>
#include <new>

namespace oncelook {

TiffFile::TiffFile(std::string_view bytes, uint64_t skip) : bytes_(bytes), size_(bytes.size()) {
  // Unmapped ("m"), libtiff asks for each strip when it needs it.
  open(skip == 0 ? "r" : "rm");
  bytes_.remove_prefix(std::min<uint64_t>(skip, bytes_.size()));
}

TiffFile::TiffFile(std::FILE* output, bool big_tiff) : output_(output) {
  open(big_tiff ? "w8" : "w");
}

TiffFile::~TiffFile() {
  if (tiff_ != nullptr) TIFFClose(tiff_);
  // A stream in memory ends where it stands.
  if (output_ != nullptr) fseeko(output_, static_cast<off_t>(size_), SEEK_SET);
}

void TiffFile::open(const char* mode) {
  const auto read = [](thandle_t handle, void* into, tmsize_t count) -> tmsize_t {
    auto& file = *static_cast<TiffFile*>(handle);
    if (file.position_ >= file.bytes_.size()) return 0;
    const size_t copied = file.bytes_.copy(static_cast<char*>(into), count, file.position_);
    file.position_ += copied;
    return static_cast<tmsize_t>(copied);
  };
  const auto write = [](thandle_t handle, void* from, tmsize_t count) -> tmsize_t {
    auto& file = *static_cast<TiffFile*>(handle);
    if (fseeko(file.output_, static_cast<off_t>(file.position_), SEEK_SET) != 0) return -1;
    count = static_cast<tmsize_t>(std::fwrite(from, 1, count, file.output_));
    file.position_ += count;
    file.size_ = std::max(file.size_, file.position_);
    return count;
  };
  const auto seek = [](thandle_t handle, toff_t offset, int from) -> toff_t {
    auto& file = *static_cast<TiffFile*>(handle);
    if (from != SEEK_SET) offset += from == SEEK_CUR ? file.position_ : file.size_;
    return file.position_ = offset;
  };
  const auto size = [](thandle_t handle) -> toff_t {
    return static_cast<TiffFile*>(handle)->size_;
  };
  // Besides saving a copy, this avoids libtiff 4.5's refusal of small uncompressed tiles.
  const auto map = [](thandle_t handle, void** start, toff_t* length) {
    const std::string_view bytes = static_cast<TiffFile*>(handle)->bytes_;
    *start = const_cast<char*>(bytes.data());
    *length = bytes.size();
    return 1;
  };
  const auto keep_error = [](TIFF*, void* error, const char*, const char* format, va_list values) {
    char message[256];
    std::vsnprintf(message, sizeof message, format, values);
    *static_cast<std::string*>(error) = message;
    return 1;
  };

  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
      TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), kMaxTiffBlock);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_error, &error_);
  TIFFOpenOptionsSetWarningHandlerExtR(
      options.get(), [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
  tiff_ = TIFFClientOpenExt(
      "TIFF", mode, this, read, write, seek, [](thandle_t) { return 0; }, size, map, nullptr,
      options.get());
}

}  // namespace oncelook
