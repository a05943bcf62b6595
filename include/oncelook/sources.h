#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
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

struct ListedVideo {
  /// A file, a camera or an address, for detect_video().
  std::string source;
  /// How many of the list's pictures come before it.
  size_t pictures_before = 0;
};

struct SourceList {
  std::vector<std::filesystem::path> pictures;
  std::vector<ListedVideo> videos;
  /// One for each source that is missing or empty.
  std::vector<Error> errors;
};

/// The pictures of files, folders and list files (.txt, .list), and the videos, cameras and
/// streams, in the order of `sources`.
SourceList list_sources(std::span<const std::string> sources);

/// The same, where a video is an error.
SourceList list_pictures(std::span<const std::string> sources);

bool has_video_extension(const std::filesystem::path& path);

/// A source as it may be shown and stored. An address loses its user name and password, and the
/// values of its parameters, except for numbers below 100.
std::string hide_secrets(std::string_view source);

/// A file of this name marks a folder of results.
inline constexpr const char* kResultsMarker = ".oncelook-results";

}  // namespace oncelook
