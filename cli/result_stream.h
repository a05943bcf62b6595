#pragma once

#include <cstdio>
#include <string>
#include <string_view>

namespace oncelook::cli {

/// A file that grows picture by picture, so that an interrupted run keeps what it has found.
class ResultStream {
 public:
  /// "-" is standard output. With an empty name, nothing is written.
  explicit ResultStream(std::string name);
  ResultStream(const ResultStream&) = delete;
  ResultStream& operator=(const ResultStream&) = delete;
  ~ResultStream();

  explicit operator bool() const { return file_ != nullptr; }
  void write(std::string_view text);

 private:
  [[noreturn]] void fail() const;

  std::string name_;
  std::FILE* file_ = nullptr;
};

}  // namespace oncelook::cli
