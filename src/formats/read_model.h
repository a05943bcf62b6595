#pragma once

#include <filesystem>

#include "heads/model.h"

namespace oncelook {

enum class WeightsNeed {
  required,
  /// For a summary: a .cfg with no weights gives a graph whose constants are placeholders.
  optional,
};

/// Reads a model of any format, with the files that belong to it, at the input size that
/// `options` asks for. Throws Error.
Model read_model(const std::filesystem::path& path, const ModelOptions& options, WeightsNeed need);

}  // namespace oncelook
