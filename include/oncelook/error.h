#pragma once

#include <stdexcept>
#include <string>

namespace oncelook {

enum class ErrorCode {
  bad_argument,  ///< An option or a buffer that the caller passed.
  bad_model,     ///< A network, weights or names file that is damaged or inconsistent.
  bad_picture,   ///< A picture that cannot be decoded.
  bad_data,      ///< Labels, lists and other text input.
  unsupported,   ///< Valid input that needs something oncelook does not implement.
  too_large,     ///< Past a stated limit, or more than memory holds.
  io,            ///< A file that cannot be read or written.
  network,       ///< A download that failed.
};

/// The one exception of the library. Its message says where the fault is, what was needed, what
/// was found and the likely remedy.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace oncelook
