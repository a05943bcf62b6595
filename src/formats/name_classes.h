#pragma once

#include <filesystem>

#include "heads/model.h"

namespace oncelook {

/// The file beside `path` with the same stem and this extension. Empty if there is none.
std::filesystem::path find_beside(const std::filesystem::path& path, std::string_view extension);

/// Gives `model` a name for each of its classes: from `names_file` if that is not empty, else those
/// that it has already, else COCO's or VOC's where the count fits, else numbers. A guess is noted
/// in its assumptions. Throws Error if the file has another count.
void name_classes(Model& model, int classes, const std::filesystem::path& names_file);

}  // namespace oncelook
