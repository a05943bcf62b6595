#include "api/toolkit/video_address.h"

#include <fmt/format.h>

#include <algorithm>
#include <system_error>

#include "base/text.h"
#include "oncelook/picture.h"
#include "oncelook/sources.h"

namespace oncelook {
namespace {

bool is_small_number(std::string_view text) {
  return !text.empty() && text.size() <= 2 &&
         text.find_first_not_of("0123456789") == std::string::npos;
}

// Cameras take passwords under many names, in the query and in the path.
std::string without_values(std::string_view text) {
  std::vector<std::string> parts;
  for (const std::string_view part : split(text, '&')) {
    const size_t value = part.find('=') + 1;
    const std::string key = to_lower(part.substr(0, value));
    const bool password = key.find("pas") != key.npos || key.find("pw") != key.npos;
    const bool harmless = value == 0 || (!password && is_small_number(part.substr(value)));
    parts.push_back(harmless ? std::string(part) : fmt::format("{}***", part.substr(0, value)));
  }
  return fmt::format("{}", fmt::join(parts, "&"));
}

}  // namespace

std::string hide_secrets(std::string_view source) {
  const size_t scheme_end = source.find("://");
  if (scheme_end == std::string::npos) return std::string(source);
  std::string_view rest = source.substr(scheme_end + 3);
  // People type passwords with a bare @ or /. If what stands before the first slash cannot be a
  // host and its port, the password goes on to the last @.
  const std::string_view authority = rest.substr(0, rest.find('/'));
  const std::string_view host = authority.substr(authority.rfind('@') + 1);
  const size_t query = rest.find('=');
  const size_t colon = host.find(':', host.starts_with('[') ? host.find(']') : 0);
  const bool bad_port =
      colon != host.npos && host.find_first_not_of("0123456789", colon + 1) != host.npos;
  const size_t end = bad_port ? rest.size() : std::max(authority.size(), query);
  rest.remove_prefix(rest.substr(0, end).rfind('@') + 1);
  return std::string(source.substr(0, scheme_end + 3)) + without_values(rest);
}

VideoAddress parse_video_address(const std::string& source) {
  if (const size_t end = source.find("://"); end != std::string::npos) {
    const std::string scheme = to_lower(source.substr(0, end));
    const std::string address = scheme + source.substr(end);
    if (scheme == "rtsp" || scheme == "rtsps") return {SourceKind::rtsp, address};
    if (scheme == "http" || scheme == "https") return {SourceKind::http, address};
  }
  std::error_code unknown;
  if (is_small_number(source) && !std::filesystem::exists(source, unknown)) {
    return {SourceKind::camera, "/dev/video" + source};
  }
  const bool device = source.starts_with("/dev/video") || source.starts_with("/dev/v4l/");
  return {device ? SourceKind::camera : SourceKind::file, source};
}

bool has_video_extension(const std::filesystem::path& path) {
  constexpr std::string_view kEndings[] = {
      ".264",  ".265",  ".3gp", ".asf",   ".avi",  ".dav",  ".dv",  ".flv", ".h264", ".h265",
      ".hevc", ".m2ts", ".m4v", ".mjpeg", ".mjpg", ".mkv",  ".mov", ".mp4", ".mpeg", ".mpg",
      ".mts",  ".mxf",  ".ogv", ".ts",    ".vob",  ".webm", ".wmv", ".y4m"};
  return std::ranges::count(kEndings, to_lower(path.extension().native())) > 0;
}

bool is_video_source(const std::string& source) {
  switch (parse_video_address(source).kind) {
    case SourceKind::file:
      return has_video_extension(source);
    case SourceKind::http:
      return !has_picture_extension(source.substr(0, source.find('?')));
    default:
      return true;
  }
}

std::filesystem::path path_for_naming(const std::string& source) {
  const SourceKind kind = parse_video_address(source).kind;
  if (kind == SourceKind::file) return source;
  if (kind != SourceKind::camera) return "stream";
  return "camera" + source.substr(source.find_last_not_of("0123456789") + 1);
}

}  // namespace oncelook
