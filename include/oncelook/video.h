#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "oncelook/counting.h"
#include "oncelook/detector.h"
#include "oncelook/draw.h"

// Video files, cameras and streams. They need liboncelook_video.so and the system's FFmpeg, which
// are loaded on first use.
namespace oncelook {

struct VideoOptions {
  DetectOptions detect;
  /// Searches every Nth frame.
  int stride = 1;
  /// Gives only the boxes that a Tracker follows, with their identities.
  bool track = false;
  /// Runs a TrackCounter over `regions`. This turns tracking on.
  bool count = false;
  Regions regions;
  /// An MP4 file for the annotated frames and the source's sound. Empty writes none.
  std::filesystem::path output;
  /// Shows the annotated frames in a window. Closing it stops the run.
  bool show = false;
  DrawOptions drawing;
  /// A camera or an address that gives no frame for this long counts as lost.
  double timeout_seconds = 10;
  /// For how long a lost live source is tried again. May be 0 or infinite.
  double reconnect_seconds = 30;
};

struct FrameResult {
  /// From 0. Frames that were skipped or dropped count too.
  int64_t frame = 0;
  /// The number of frames in the source, as its header gives it. 0 if unknown.
  int64_t frame_count = 0;
  /// From the start of the source.
  double seconds = 0;
  int width = 0;
  int height = 0;
  Detections detections;
  /// One for each of `detections`, when tracking.
  std::vector<int> track_ids;
  /// Up to and with this frame, when counting.
  Tallies tallies;
  /// From pixels to boxes.
  double milliseconds = 0;
};

/// All are optional, and run on the calling thread. An exception from one ends the run, and leaves
/// a playable output.
struct VideoCallbacks {
  /// In frame order. `image` is upright RGB with nothing drawn on it, and lasts for the call.
  std::function<void(const FrameResult& result, ImageView image)> on_frame;
  /// A sentence for the user, such as that a stream was lost.
  std::function<void(const std::string& note)> on_note;
  /// Asked after each frame, and ten times a second while none comes.
  std::function<bool()> should_stop;
};

struct VideoSummary {
  /// Those that were searched.
  int64_t frames = 0;
  /// Frames of a live source that a newer one replaced before their turn.
  int64_t dropped = 0;
  int reconnections = 0;
  bool live = false;
  /// By should_stop(), or by closing the window.
  bool stopped = false;
  Tallies tallies;
  /// Why the run ended early or never began. The frames before it were delivered and saved.
  std::optional<Error> error;
};

/// Searches a file, a camera (its number, or /dev/videoN) or an RTSP or HTTP address. Decoding, the
/// network, drawing and encoding overlap. A file has a frame on each of the detector's threads and
/// loses none. A live source gives all the threads to its newest frame. Memory does not grow with
/// the number of frames. Throws Error for bad options, and if no window can be opened.
VideoSummary detect_video(const Detector& detector, const std::string& source,
                          const VideoOptions& options, const VideoCallbacks& callbacks);

}  // namespace oncelook
