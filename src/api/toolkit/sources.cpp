#include "oncelook/sources.h"

#include <algorithm>
#include <cstring>
#include <set>
#include <system_error>

#include "api/toolkit/video_address.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "oncelook/picture.h"

namespace oncelook {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxListBytes = size_t{1} << 30;

bool path_exists(const fs::path& path) {
  std::error_code unknown;
  return fs::exists(path, unknown);
}

// `visited` keeps a link to a folder from bringing its pictures twice, or for ever.
void collect_pictures(const fs::path& folder, std::set<fs::path>& visited,
                      std::vector<fs::path>& pictures) {
  if (!visited.insert(fs::canonical(folder)).second) return;
  std::vector<fs::directory_entry> entries(fs::directory_iterator(folder), {});
  std::ranges::sort(entries, [](const fs::directory_entry& a, const fs::directory_entry& b) {
    return strverscmp(a.path().c_str(), b.path().c_str()) < 0;
  });
  for (const fs::directory_entry& entry : entries) {
    const fs::path name = entry.path().filename();
    if (name.native().starts_with('.') || name == "lost+found") continue;
    std::error_code broken_link;
    if (entry.is_directory(broken_link)) {
      if (!path_exists(entry / fs::path(kResultsMarker)))
        collect_pictures(entry, visited, pictures);
    } else if (has_picture_extension(name) && !entry.is_other(broken_link)) {
      pictures.push_back(entry.path());
    }
  }
}

fs::path locate_listed(std::string_view line, const fs::path& folder) {
  // Windows Explorer's "Copy as path" adds quotes.
  if (line.size() > 2 && line.front() == '"' && line.back() == '"') {
    line = line.substr(1, line.size() - 2);
  }
  while (line.starts_with("./") || line.starts_with(".\\")) line.remove_prefix(2);
  std::string with_slashes(line);
  std::ranges::replace(with_slashes, '\\', '/');
  for (const fs::path& candidate :
       {folder / line, fs::path(line), folder / with_slashes, fs::path(with_slashes)}) {
    if (path_exists(candidate)) return candidate;
  }
  return folder / line;
}

void check_video_exists(const std::string& source) {
  const auto [kind, address] = parse_video_address(source);
  if (kind == SourceKind::camera && !path_exists(address)) {
    fail(ErrorCode::io, "{}: there is no camera at {}. Is it plugged in?", source, address);
  }
}

std::vector<fs::path> pictures_of_source(const std::string& source) {
  const std::string ending = to_lower(fs::path(source).extension().native());
  std::error_code error;
  if (fs::is_directory(source, error)) {
    std::vector<fs::path> pictures = pictures_in_folder(source);
    if (pictures.empty()) {
      fail(ErrorCode::bad_data,
           "{}: this folder holds no pictures (.jpg, .png, .tif, .webp). Give videos by name.",
           source);
    }
    return pictures;
  }
  if (error && source.find("://") != std::string::npos) {
    fail(
        ErrorCode::unsupported,
        "{}: only videos and streams are read from an address, by RTSP or HTTP. Download it first.",
        hide_secrets(source));
  }
  if (error) fail(ErrorCode::io, "{}: cannot read it: {}.", source, error.message());
  if (ending != ".txt" && ending != ".list") return {source};
  std::vector<fs::path> pictures = pictures_in_list(source);
  if (pictures.empty()) fail(ErrorCode::bad_data, "{}: this list names no pictures.", source);
  return pictures;
}

SourceList list_all(std::span<const std::string> sources, bool with_videos) {
  SourceList list;
  for (const std::string& source : sources) {
    try {
      std::error_code unknown;
      const bool is_file = parse_video_address(source).kind == SourceKind::file;
      if (!is_video_source(source) || fs::is_directory(source, unknown) || (is_file && unknown)) {
        std::ranges::move(pictures_of_source(source), std::back_inserter(list.pictures));
      } else if (with_videos) {
        check_video_exists(source);
        list.videos.push_back({source, list.pictures.size()});
      } else {
        fail(ErrorCode::unsupported, "{}: pictures are needed here, not videos.",
             hide_secrets(source));
      }
    } catch (const Error& error) {
      list.errors.push_back(error);
    }
  }
  return list;
}

}  // namespace

std::vector<fs::path> pictures_in_folder(const fs::path& folder) try {
  std::set<fs::path> visited;
  std::vector<fs::path> pictures;
  collect_pictures(folder, visited, pictures);
  return pictures;
} catch (const fs::filesystem_error& error) {
  fail(ErrorCode::io, "{}: cannot list this folder: {}.",
       (error.path1().empty() ? folder : error.path1()).string(), error.code().message());
}

std::vector<fs::path> pictures_in_list(const fs::path& list) {
  const std::string text = read_text(list, kMaxListBytes);
  std::vector<fs::path> pictures;
  for (const std::string_view raw_line : split_lines(text)) {
    const std::string_view line = trim(raw_line);
    if (line.empty() || line.starts_with('#')) continue;
    pictures.push_back(locate_listed(line, list.parent_path()));
  }
  return pictures;
}

SourceList list_sources(std::span<const std::string> sources) {
  return list_all(sources, true);
}

SourceList list_pictures(std::span<const std::string> sources) {
  return list_all(sources, false);
}

}  // namespace oncelook
