#pragma once

#include <filesystem>
#include <functional>

#include "formats/darknet/cfg.h"
#include "heads/model.h"

namespace oncelook::darknet {

/// What a .weights file's header says about the arrays after it.
struct WeightsLayout {
  size_t header_bytes = 20;
  /// The oldest files hold the matrices of [connected] as [input][output].
  bool transposed_matrices = false;
  /// AlexeyAB's Darknet stores a bias for a [batchnorm] layer, and the original does not.
  bool batchnorm_bias = true;
};

/// One array of a .weights file.
struct StoredArray {
  enum class Role { trained, mean, variance };

  /// The placeholder that it fills.
  ValueId constant = kAbsent;
  int layer = 0;
  Role role = Role::trained;
  /// Makes the constant from the stored values, where the two differ.
  std::function<Tensor(const Tensor&)> convert;
};

/// A .cfg as a model whose weights are placeholders.
struct Network {
  Model model;
  /// In the order of the file.
  std::vector<StoredArray> arrays;
  int classes = 0;
  /// The WordTree's file, if there is one.
  std::filesystem::path tree_file;
};

inline constexpr int kMaxInputSide = 16'384;
inline constexpr int64_t kMaxParameters = int64_t{1} << 31;

/// Files that the .cfg names are also looked for in `folder`. Throws Error.
Network build_network(const Cfg& cfg, const ModelOptions& options, const WeightsLayout& layout,
                      const std::filesystem::path& folder);

}  // namespace oncelook::darknet
