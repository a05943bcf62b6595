#pragma once

#include "formats/read_model.h"

namespace oncelook::darknet {

/// `file` is the .cfg. The weights are those of `options`, or the file with the same stem.
Model read_from_cfg(const std::filesystem::path& file, const ModelOptions& options,
                    WeightsNeed need);

/// `file` is the .weights. The network is the .cfg beside it, or else the official one that has
/// weights of this length.
Model read_from_weights(const std::filesystem::path& file, const ModelOptions& options);

}  // namespace oncelook::darknet
