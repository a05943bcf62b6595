#pragma once

#include <filesystem>

#include "heads/region.h"

namespace oncelook::darknet {

/// Reads a .tree file: for each class a line with its label and its parent's line, from 0, or -1.
/// Throws Error unless it has `classes` lines with parents before their children.
WordTree read_word_tree(const std::filesystem::path& path, int classes);

}  // namespace oncelook::darknet
