#pragma once

#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "cpu/instruction_set.h"
#include "cpu/kernels/map.h"
#include "support/support.h"

namespace oncelook::testing {

/// Calls `test` with the kernels of each instruction set that this machine has.
template <typename Test>
void for_each_instruction_set(const Test& test) {
  hwy::SetSupportedTargetsForTest(0);
  std::vector<std::string> seen;
  for (int64_t rest = hwy::SupportedTargets(); rest != 0; rest &= rest - 1) {
    hwy::SetSupportedTargetsForTest(rest);
    const std::string name = cpu::current_instruction_set();
    if (std::ranges::count(seen, name) > 0) continue;
    seen.push_back(name);
    SCOPED_TRACE(name);
    test();
  }
  hwy::SetSupportedTargetsForTest(0);
}

/// A channels-last map among NaN, which shows a read or a write outside it.
class GuardedMap {
 public:
  /// `gap` floats lie between the pixels.
  GuardedMap(const Shape& shape, int gap)
      : shape_(shape),
        stride_(shape[1] + gap),
        floats_(shape[2] * shape[3] * stride_ + 2 * kMargin,
                std::numeric_limits<float>::quiet_NaN()) {}

  GuardedMap(const Tensor& values, int gap) : GuardedMap(values.shape(), gap) {
    const float* next = values.values<float>().data();
    for_each_offset(shape_, strides(), kMargin, [&](int64_t offset) { floats_[offset] = *next++; });
  }

  cpu::Map map() {
    return {{&floats_[kMargin], stride_},
            static_cast<int>(shape_[2]),
            static_cast<int>(shape_[3]),
            static_cast<int>(shape_[1])};
  }
  Tensor tensor() const { return TensorView{&floats_[kMargin], shape_, strides()}.to_tensor(); }
  /// The floats that hold numbers, inside the map or not.
  int64_t written() const {
    return std::ranges::count_if(floats_, [](float value) { return !std::isnan(value); });
  }

 private:
  static constexpr int64_t kMargin = 64;

  Shape strides() const { return {0, 1, shape_[3] * stride_, stride_}; }

  Shape shape_;
  int64_t stride_;
  std::vector<float> floats_;
};

}  // namespace oncelook::testing
