#pragma once

#include <future>
#include <thread>

#include "api/toolkit/channel.h"
#include "media/video_module.h"
#include "oncelook/video.h"

namespace oncelook {

struct SearchedFrame {
  FrameResult result;
  Image image;
  std::unique_ptr<DecodedFrame> original;
};

/// The first stages of a video run, on threads of their own: reading, reconnecting and the network.
class FrameSearch {
 public:
  /// `options` and `sound_to` must outlive this.
  FrameSearch(Detector detector, const std::string& source, const VideoOptions& options,
              VideoWriter* sound_to);
  ~FrameSearch();

  /// Whether next() would return at once, or as soon as a frame's search ends.
  bool ready_within(std::chrono::milliseconds time) { return searched_.ready_within(time); }
  /// The frames in order, and then none. Throws what ended the source, after its last frame.
  std::optional<SearchedFrame> next();
  /// Reads no further. The frames that are under way still come.
  void stop() { stop_.request_stop(); }
  std::vector<std::string> take_notes();
  /// Waits for the threads, and fills in `live`, `dropped` and `reconnections`.
  void finish(VideoSummary& summary);

 private:
  using Clock = std::chrono::steady_clock;

  void run();
  void read_all(std::unique_ptr<VideoReader> reader);
  void wait_to_reconnect(const Error& cause);
  void search_frames(const DetectOptions& options);
  void note(std::string text);
  void shut_down();

  Detector detector_;
  const VideoOptions& options_;
  std::stop_source stop_;
  Clock::time_point first_frame_at_;
  ReaderSettings settings_;
  Channel<SearchedFrame> decoded_{2};
  Channel<std::future<SearchedFrame>> searched_;
  /// Keeps `searched_` in the order of `decoded_`.
  std::mutex turn_;
  std::mutex notes_mutex_;
  std::vector<std::string> notes_;
  std::optional<Clock::time_point> lost_at_;
  std::exception_ptr failure_;
  bool live_ = false;
  int64_t dropped_ = 0;
  int reconnections_ = 0;
  std::thread thread_;
};

}  // namespace oncelook
