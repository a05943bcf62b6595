#pragma once

#include <filesystem>
#include <string>

#include "media/video_module.h"

namespace oncelook {

struct VideoAddress {
  SourceKind kind = SourceKind::file;
  /// What FFmpeg opens.
  std::string address;
};

/// Anything that is no camera and no RTSP or HTTP address is a file.
VideoAddress parse_video_address(const std::string& source);

/// Whether a source is a camera, a stream, or a file with a video's extension.
bool is_video_source(const std::string& source);

/// The path that a source's results are named after: a file's own, "camera0" or "stream".
std::filesystem::path path_for_naming(const std::string& source);

}  // namespace oncelook
