#pragma once

#include <CLI/CLI.hpp>

#include "oncelook/model.h"

namespace oncelook::cli {

/// --colour, --white, --anchors and --layout, which write into `options`.
void add_onnx_flags(CLI::App& command, ModelOptions& options);

}  // namespace oncelook::cli
