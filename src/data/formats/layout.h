#pragma once

#include <filesystem>
#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "oncelook/dataset.h"

// Where the parts of a data set lie on disk.

namespace oncelook {

namespace fs = std::filesystem;

/// The files of each split, by its name.
using FilesBySplit = std::map<std::string, std::vector<fs::path>>;

inline constexpr const char* kUnsplit = "all";

/// A file of this name keeps a converted copy from being read as part of a set around it.
inline constexpr const char* kConvertedMarker = ".oncelook-converted";

/// These two are false for a path that cannot be looked at.
bool file_exists(const fs::path& path);
bool folder_exists(const fs::path& path);

/// In lower case, with its dot.
std::string extension_of(const fs::path& path);

/// The files in a folder, and with `descend` below it, sorted. Hidden ones are left out, and so
/// are the folders below it that `detect` or `convert` wrote.
std::vector<fs::path> files_in(const fs::path& folder, bool descend);

/// The first of these that is in `folder`, as a file or a folder.
std::optional<fs::path> first_present(const fs::path& folder,
                                      std::initializer_list<const char*> names);

/// Never empty.
fs::path folder_of(const fs::path& file);

/// What a settings or list file means by `written`. It is tried from each of `bases`, where ""
/// is the working directory. A set that has moved is then found by the longest end of the path
/// that exists in one of the other bases.
std::optional<fs::path> locate(std::string_view written, std::span<const fs::path> bases);

/// "train", "val" or "test" for the usual spellings, such as "valid" and "train2017".
std::optional<std::string> usual_split(std::string_view name);

/// Groups files by the first folder below `root` that is named like a split. Where some are in
/// such folders, the others make up the split "other".
FilesBySplit group_by_split(const fs::path& root, std::vector<fs::path> files);

/// The splits that `options` ask for, training first. Throws Error, with the choices, if unclear.
std::vector<std::string> choose_splits(const fs::path& dataset, std::vector<std::string> present,
                                       const DatasetOptions& options);

template <typename Value>
std::vector<std::string> choose_splits(const fs::path& dataset,
                                       const std::map<std::string, Value>& present,
                                       const DatasetOptions& options) {
  std::vector<std::string> names;
  names.reserve(present.size());
  for (const auto& entry : present) names.push_back(entry.first);
  return choose_splits(dataset, std::move(names), options);
}

/// Whether this is one of the files in which labelling tools list the classes.
bool is_names_file(const fs::path& path);

/// The names in the first such file in `folders`. Empty if there is none.
std::vector<std::string> find_names(std::span<const fs::path> folders);

/// Gives each sample the stem of its picture as its id, or its path where stems repeat, and sorts.
void identify_by_file_name(Split& split);

}  // namespace oncelook
