#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "oncelook/image.h"

// What the toolkit asks of its two modules, liboncelook_video.so and liboncelook_window.so. They
// link none of our libraries, so this needs only headers. Every method may throw Error.
namespace oncelook {

/// A frame in the decoder's own format, so that one which is skipped is never converted.
class DecodedFrame {
 public:
  virtual ~DecodedFrame() = default;
  /// As stored: not yet upright. May be called on any thread.
  virtual Image to_rgb() const = 0;

  double seconds = 0;
  /// EXIF's number, from 1 to 8.
  int orientation = 1;
};

/// Writes an MP4 file, which it makes at the first frame.
class VideoWriter {
 public:
  virtual ~VideoWriter() = default;
  /// `upright` is RGB, and takes the time of `original`.
  virtual void write(ImageView upright, const DecodedFrame& original) = 0;
  virtual void finish() = 0;
};

enum class SourceKind { file, camera, http, rtsp };

struct ReaderSettings {
  SourceKind kind = SourceKind::file;
  std::string address;
  /// Stands for the address in messages.
  std::string name;
  int threads = 1;
  std::chrono::duration<double> timeout{};
  /// A live source's times count from here, also after it is opened again.
  std::chrono::steady_clock::time_point* first_frame_at = nullptr;
  /// Ends a wait, as if the source had ended.
  std::stop_token stop;
  /// Receives the sound. It must outlive the reader.
  VideoWriter* sound_to = nullptr;
};

class VideoReader {
 public:
  virtual ~VideoReader() = default;
  /// Null at the end. A damaged file throws only after its last good frame.
  virtual std::unique_ptr<DecodedFrame> next() = 0;

  /// Whether frames arrive at their own pace, and without end.
  bool live = false;
  /// 0 if unknown.
  int64_t frame_count = 0;
};

/// A picture's samples, three to a pixel, in one of two depths.
struct DecodedStill {
  int width = 0;
  int height = 0;
  Image rgb;
  std::vector<uint16_t> deep;
  /// Why it could not be decoded, if it could not.
  std::string fault;
};

struct VideoModule {
  std::unique_ptr<VideoReader> (*open_reader)(const ReaderSettings& settings);
  std::unique_ptr<VideoWriter> (*new_writer)(const std::filesystem::path& path, int threads);
  /// `decoder` is FFmpeg's name for it.
  DecodedStill (*decode_still)(std::string_view bytes, const char* decoder);
};

class VideoWindow {
 public:
  virtual ~VideoWindow() = default;
  virtual void show(ImageView rgb) = 0;
  /// Handles the window's events, and tells whether the user wants to stop.
  virtual bool wants_to_close() = 0;
};

struct WindowModule {
  std::unique_ptr<VideoWindow> (*open_window)(const std::string& title);
};

/// These load their module on first use. `user` is what needs it, for the message.
const VideoModule& video_module(std::string_view user);
const WindowModule& window_module(std::string_view user);

}  // namespace oncelook
