#pragma once

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"

namespace oncelook {

/// A regular file, mapped read-only.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::span<const std::byte> bytes() const { return {data_, size_}; }
  std::string_view text() const { return {reinterpret_cast<const char*>(data_), size_}; }

  /// Takes a part of the file out of the process's memory. It is read again if touched.
  void release(std::span<const std::byte> part) const;

 private:
  const std::byte* data_ = nullptr;
  size_t size_ = 0;
};

/// A file's bytes. Refuses more than `max_bytes`.
std::string read_file(const std::filesystem::path& path, size_t max_bytes);

/// A UTF-8 text file without its byte-order mark. Refuses UTF-16 and binary files by name.
std::string read_text(const std::filesystem::path& path, size_t max_bytes);

/// Writes beside `path` and renames into place, so that a failure leaves the old file whole.
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// The same for bytes that are made as they are written.
void stream_file(const std::filesystem::path& path, FunctionRef<void(std::FILE*)> fill);

}  // namespace oncelook
