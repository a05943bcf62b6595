#include "result_stream.h"

#include <fmt/core.h>

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include "oncelook/results.h"

namespace oncelook::cli {

ResultStream::ResultStream(std::string name) : name_(std::move(name)) {
  if (name_.empty()) return;
  make_folder(std::filesystem::path(name_).parent_path());
  file_ = name_ == "-" ? stdout : std::fopen(name_.c_str(), "wbe");
  if (file_ == nullptr) fail();
}

ResultStream::~ResultStream() {
  if (file_ != nullptr && file_ != stdout) std::fclose(file_);
}

void ResultStream::write(std::string_view text) {
  if (file_ == nullptr) return;
  if (std::fwrite(text.data(), 1, text.size(), file_) != text.size() || std::fflush(file_) != 0) {
    fail();
  }
}

void ResultStream::fail() const {
  throw Error(ErrorCode::io,
              fmt::format("{}: cannot write it: {}.", name_ == "-" ? "Standard output" : name_,
                          std::generic_category().message(errno)));
}

}  // namespace oncelook::cli
