#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "base/tensor.h"

namespace oncelook::testing {

/// The folder of real models and pictures, from ONCELOOK_TEST_DATA. Empty when there is none.
std::filesystem::path test_data();

/// The root of the source tree.
std::filesystem::path source_dir();

#define SKIP_WITHOUT_TEST_DATA() \
  if (::oncelook::testing::test_data().empty()) GTEST_SKIP() << "ONCELOOK_TEST_DATA is not set"

/// A new folder that is removed with this object.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }
  /// Writes a file, with the folders above it, and returns its path.
  std::filesystem::path write(const std::filesystem::path& name, std::string_view bytes) const;

 private:
  std::filesystem::path path_;
};

/// The message of the Error that `action` throws, or "no error".
std::string error_of(const std::function<void()>& action);

/// Floats spread evenly over [low, high].
Tensor random_tensor(const Shape& shape, uint32_t seed, float low = -1, float high = 1);

/// The largest difference, as a share of the largest magnitude in `expected`. NaN gives infinity.
double relative_error(const Tensor& actual, const Tensor& expected);

}  // namespace oncelook::testing
