#pragma once

#include <cstdint>
#include <vector>

#include "base/thread_pool.h"
#include "geometry/placement.h"
#include "oncelook/image.h"

namespace oncelook {

/// For each output cell along one axis, `taps` neighbouring input cells from `first` on.
struct AxisFilter {
  int taps = 0;
  std::vector<int> first;
  std::vector<float> weights;

  /// Makes this the resampler's filter from `in` cells to `out`. `across` says which axis it is.
  void set(Resampler resampler, int in, int out, bool across);
};

/// Turns pictures into a network's input. It keeps its memory from one picture to the next.
class InputWriter {
 public:
  /// `input` is height x width x channels, as the recipe gives them.
  void write(ImageView image, const InputRecipe& recipe, const Placement& placement, float* input,
             ThreadPool& pool);

  /// One thread's rows.
  struct Rows {
    std::vector<uint8_t> reordered;
    std::vector<float> source;
    /// The last source rows after their resampling across, in a ring.
    std::vector<float> ring;
    std::vector<const float*> window;
  };

 private:
  AxisFilter across_;
  AxisFilter down_;
  std::vector<Rows> rows_;
};

}  // namespace oncelook
