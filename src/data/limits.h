#pragma once

#include <cstddef>

namespace oncelook {

// docs/data-sets.md states these.
inline constexpr int kMaxDatasetClasses = 100'000;
inline constexpr size_t kMaxPredictions = 1'000'000'000;
inline constexpr int kMaxLabelNesting = 64;
/// The labels of one picture, a data.yaml, a .data or a names file; one entry of a JSON array.
inline constexpr size_t kMaxLabelFileBytes = size_t{16} << 20;
inline constexpr size_t kMaxListFileBytes = size_t{1} << 30;

}  // namespace oncelook
