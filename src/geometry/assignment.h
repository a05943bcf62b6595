#pragma once

#include <span>
#include <vector>

namespace oncelook {

/// Pairs rows with columns so that the sum of their gains is greatest. `gains` is row-major, and a
/// pair needs a gain above 0. Returns each row's column, or -1.
std::vector<int> best_assignment(std::span<const float> gains, int rows, int columns);

}  // namespace oncelook
