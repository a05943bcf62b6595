#include "base/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <system_error>

#include "base/error.h"

namespace oncelook {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

[[noreturn]] void fail_on_file(const std::filesystem::path& path, std::string_view verb,
                               int cause = errno) {
  fail(ErrorCode::io, "{}: cannot {} it: {}.", path.string(), verb,
       std::generic_category().message(cause));
}

File open_to_read(const std::filesystem::path& path, struct stat& status) {
  File file(std::fopen(path.c_str(), "rbe"));
  if (!file || fstat(fileno(file.get()), &status) != 0) fail_on_file(path, "read");
  if (S_ISDIR(status.st_mode)) fail_on_file(path, "read", EISDIR);
  return file;
}

// `path` names the file in messages.
void fill_and_close(const std::filesystem::path& target, const std::filesystem::path& path,
                    FunctionRef<void(std::FILE*)> fill) {
  File file(std::fopen(target.c_str(), "wbe"));
  if (!file) fail_on_file(path, "write");
  try {
    fill(file.get());
  } catch (const Error&) {
    // A full disk is better told by its own name than by an encoder's.
    if (std::ferror(file.get()) == 0) throw;
  }
  if (std::ferror(file.get()) != 0 || std::fclose(file.release()) != 0) fail_on_file(path, "write");
}

}  // namespace

MappedFile::MappedFile(const std::filesystem::path& path) {
  struct stat status {};
  const File file = open_to_read(path, status);
  if (!S_ISREG(status.st_mode)) {
    fail(ErrorCode::io, "{}: a regular file is needed, not a pipe or device.", path.string());
  }
  size_ = static_cast<size_t>(status.st_size);
  if (size_ == 0) return;
  void* address = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0);
  if (address == MAP_FAILED) fail_on_file(path, "map");
  data_ = static_cast<const std::byte*>(address);
}

MappedFile::~MappedFile() {
  if (data_ != nullptr) munmap(const_cast<std::byte*>(data_), size_);
}

void MappedFile::release(std::span<const std::byte> part) const {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t lead = static_cast<size_t>(part.data() - data_) % page;
  madvise(const_cast<std::byte*>(part.data() - lead), part.size() + lead, MADV_DONTNEED);
}

std::string read_file(const std::filesystem::path& path, size_t max_bytes) {
  struct stat status {};
  const File file = open_to_read(path, status);
  std::string bytes;
  // A pipe has no size, so read until a block comes back short.
  auto block = static_cast<size_t>(status.st_size) + 1;
  for (size_t filled = 0; filled == bytes.size(); block = 1 << 16) {
    if (filled > max_bytes || static_cast<size_t>(status.st_size) > max_bytes) {
      fail(ErrorCode::too_large,
           "{}: the limit for this kind of file is {} bytes, and it is longer. "
           "Is it the right file?",
           path.string(), max_bytes);
    }
    bytes.resize(filled + block);
    filled += std::fread(bytes.data() + filled, 1, block, file.get());
    if (filled < bytes.size()) {
      bytes.resize(filled);
      break;
    }
  }
  if (std::ferror(file.get()) != 0) fail_on_file(path, "read");
  return bytes;
}

std::string read_text(const std::filesystem::path& path, size_t max_bytes) {
  std::string text = read_file(path, max_bytes);
  if (text.find('\0') != std::string::npos) {
    fail(ErrorCode::bad_data,
         "{}: UTF-8 text is needed, but this is UTF-16 or a binary file. "
         "Save it as UTF-8.",
         path.string());
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

void write_file(const std::filesystem::path& path, std::string_view bytes) {
  stream_file(path, [bytes](std::FILE* file) {
    if (!bytes.empty()) std::fwrite(bytes.data(), bytes.size(), 1, file);
  });
}

void stream_file(const std::filesystem::path& path, FunctionRef<void(std::FILE*)> fill) {
  std::error_code absent;
  const std::filesystem::file_status status = std::filesystem::symlink_status(path, absent);
  if (std::filesystem::exists(status) && !std::filesystem::is_regular_file(status)) {
    // Renaming would replace the link, pipe or device itself.
    fill_and_close(path, path, fill);
    return;
  }
  static std::atomic<uint64_t> count = 0;
  const std::filesystem::path partial =
      path.parent_path() / fmt::format(".oncelook-{}-{}.part", getpid(), count++);
  try {
    fill_and_close(partial, path, fill);
    if (std::rename(partial.c_str(), path.c_str()) != 0) fail_on_file(path, "write");
  } catch (...) {
    std::remove(partial.c_str());
    throw;
  }
}

}  // namespace oncelook
