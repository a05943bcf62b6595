#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace oncelook {

/// The 80 classes of COCO and the 20 of Pascal VOC, in the order that YOLO models use.
std::vector<std::string> coco_names();
std::vector<std::string> voc_names();

/// One name a line. Blank lines count as classes, except at the end. Throws Error.
std::vector<std::string> read_names(const std::filesystem::path& path);

}  // namespace oncelook
