#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace oncelook {

/// "class_0", "class_1" and so on.
std::vector<std::string> numbered_names(int count);

/// What results files call the classes of a set that has no ids of its own: COCO's ids for COCO's
/// 80 classes, and otherwise 1, 2, 3 and so on.
std::vector<int64_t> default_category_ids(std::span<const std::string> names);

/// The first few names in quotes, and how many more there are.
std::string some_names(std::span<const std::string> names);

}  // namespace oncelook
