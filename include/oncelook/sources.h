#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "oncelook/error.h"

namespace oncelook {

/// The pictures in a folder and the folders below it, by name, with 2.jpg before 10.jpg. Hidden
/// files are left out, and so are the folders below it that hold oncelook's own results.
std::vector<std::filesystem::path> pictures_in_folder(const std::filesystem::path& folder);

/// The paths in a text file, one a line, in its order. Blank lines and lines that start with #
/// are skipped. A relative path starts from the list's folder or, where no such file exists, from
/// the working folder, as Darknet's lists do.
std::vector<std::filesystem::path> pictures_in_list(const std::filesystem::path& list);

struct PictureList {
  std::vector<std::filesystem::path> pictures;
  /// One for each source that is missing, empty, or a video, a camera or an address.
  std::vector<Error> errors;
};

/// The pictures of files, folders and list files (.txt, .list), in the order of `sources`.
PictureList list_pictures(std::span<const std::string> sources);

/// A file of this name marks a folder of results.
inline constexpr const char* kResultsMarker = ".oncelook-results";

}  // namespace oncelook
