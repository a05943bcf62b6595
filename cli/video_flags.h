#pragma once

#include <CLI/CLI.hpp>

#include "oncelook/video.h"

namespace oncelook::cli {

/// The flags for video, tracking and counting.
struct VideoFlags {
  VideoOptions options;
  bool save_mot = false;

  void add_to(CLI::App& command);
  /// After parsing: checks the regions, and turns on what other flags imply.
  void complete();
  /// Throws if a flag was given that means nothing without a video.
  void refuse_for_pictures() const;
};

}  // namespace oncelook::cli
