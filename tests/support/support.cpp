#include "support/support.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <random>

#include "oncelook/error.h"

namespace oncelook::testing {

std::filesystem::path test_data() {
  const char* folder = std::getenv("ONCELOOK_TEST_DATA");
  return folder != nullptr ? folder : "";
}

std::filesystem::path source_dir() {
  return ONCELOOK_SOURCE_DIR;
}

TempDir::TempDir() {
  std::string pattern = std::filesystem::temp_directory_path() / "oncelook-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot create " + pattern);
  path_ = pattern;
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path TempDir::write(const std::filesystem::path& name,
                                     std::string_view bytes) const {
  std::filesystem::path file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << bytes;
  return file;
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

Tensor random_tensor(const Shape& shape, uint32_t seed, float low, float high) {
  Tensor tensor = Tensor::zeros({DType::f32, shape});
  std::minstd_rand random(seed * 7919 + 1);
  random.discard(4);
  const float step = (high - low) / static_cast<float>(std::minstd_rand::max());
  for (float& value : tensor.mutable_values<float>()) {
    value = low + step * static_cast<float>(random());
  }
  return tensor;
}

double relative_error(const Tensor& actual, const Tensor& expected) {
  constexpr double kMismatch = std::numeric_limits<double>::infinity();
  if (actual.type() != expected.type()) return kMismatch;
  const float* found = actual.values<float>().data();
  double difference = 0;
  double largest = std::numeric_limits<float>::min();
  for (const float value : expected.values<float>()) {
    const double error = std::abs(*found++ - value);
    if (std::isnan(error)) return kMismatch;
    difference = std::max(difference, error);
    largest = std::max<double>(largest, std::abs(value));
  }
  return difference / largest;
}

}  // namespace oncelook::testing
