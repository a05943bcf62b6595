#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "oncelook/error.h"
#include "oncelook/model.h"

namespace oncelook {

struct ExportOptions {
  ModelOptions model;
  /// Ends the graph at the maps that the heads decode, and records the heads in the metadata.
  bool raw = false;
};

/// Writes any model that a Detector loads as an ONNX file of opset 13. The file takes one RGB
/// picture from 0 to 1, and gives 1 x (4 + classes) x boxes as YOLOv8 does: centre and size in the
/// input's pixels, then each class's score, before NMS. Returns sentences for the user on what was
/// assumed or left out. Throws Error, and then leaves `output` as it was.
std::vector<std::string> export_onnx(const std::filesystem::path& model,
                                     const std::filesystem::path& output,
                                     const ExportOptions& options = {});

}  // namespace oncelook
