#include "oncelook/video.h"

#include <algorithm>

#include "api/toolkit/frame_search.h"
#include "base/error.h"
#include "oncelook/sources.h"

namespace oncelook {
namespace {

// The last stage of a run: encodes annotated frames on a thread of its own.
class Recorder {
 public:
  explicit Recorder(std::unique_ptr<VideoWriter> writer)
      : writer_(std::move(writer)), done_(std::async(std::launch::async, [this] { run(); })) {}
  ~Recorder() { frames_.close(); }

  VideoWriter* writer() { return writer_.get(); }
  /// False once writing has failed. finish() tells why.
  bool add(SearchedFrame frame) { return frames_.push(std::move(frame)); }
  void finish() {
    frames_.close();
    done_.get();
  }

 private:
  void run() try {
    while (const std::optional<SearchedFrame> frame = frames_.pop()) {
      writer_->write(frame->image, *frame->original);
    }
    writer_->finish();
  } catch (...) {
    frames_.close();
    throw;
  }

  std::unique_ptr<VideoWriter> writer_;
  Channel<SearchedFrame> frames_{2};
  // Last, since its destructor waits for the thread.
  std::future<void> done_;
};

// The stages that take frames in order, on the calling thread: tracking, counting and drawing.
class VideoRun {
 public:
  VideoRun(const Detector& detector, const VideoOptions& options, const VideoCallbacks& callbacks)
      : detector_(detector),
        options_(options),
        callbacks_(callbacks),
        tracker_({.confidence = options.detect.confidence}),
        counter_(options.regions) {}

  VideoSummary run(const std::string& source) {
    const std::string name = hide_secrets(source);
    if (options_.show) window_ = window_module("The window").open_window(name);
    if (!options_.output.empty()) {
      keep_error([&] {
        const int threads = std::clamp(detector_.threads() / 2, 1, 8);
        recorder_.emplace(video_module(name).new_writer(options_.output, threads));
      });
      if (summary_.error) return summary_;
    }
    FrameSearch search(detector_, source, options_, recorder_ ? recorder_->writer() : nullptr);
    while (std::optional<SearchedFrame> frame = wait_for_frame(search)) {
      follow(frame->result);
      if (callbacks_.on_frame) callbacks_.on_frame(frame->result, frame->image);
      ++summary_.frames;
      if (window_ || recorder_) annotate(frame->result, frame->image);
      if (window_) window_->show(frame->image);
      if (recorder_ && !recorder_->add(std::move(*frame))) break;
    }
    search.finish(summary_);
    if (recorder_) keep_error([this] { recorder_->finish(); });
    if (options_.count) summary_.tallies = counter_.tallies();
    return summary_;
  }

 private:
  template <typename Action>
  void keep_error(const Action& action) {
    try {
      action();
    } catch (const Error& error) {
      summary_.error = error;
    }
  }

  std::optional<SearchedFrame> wait_for_frame(FrameSearch& search) {
    for (bool ready = false; !ready;) {
      if ((window_ && window_->wants_to_close()) ||
          (callbacks_.should_stop && callbacks_.should_stop())) {
        summary_.stopped = true;
        search.stop();
      }
      ready = search.ready_within(std::chrono::milliseconds(100));
      for (const std::string& note : search.take_notes()) {
        if (callbacks_.on_note) callbacks_.on_note(note);
      }
    }
    std::optional<SearchedFrame> frame;
    keep_error([&] { frame = search.next(); });
    return frame;
  }

  void follow(FrameResult& result) {
    if (!options_.track && !options_.count) return;
    const auto step = static_cast<int>(result.frame - std::exchange(last_frame_, result.frame));
    Tracks tracks = tracker_.update(result.detections, step);
    trails_.update(tracks);
    if (options_.count) {
      counter_.update(tracks);
      result.tallies = counter_.tallies();
    }
    result.detections = std::move(tracks.detections);
    result.track_ids = std::move(tracks.ids);
  }

  void annotate(const FrameResult& result, Image& image) const {
    if (options_.count) draw_regions(image, options_.regions, options_.drawing);
    trails_.draw(image, result.track_ids, options_.drawing);
    draw_detections(image, result.detections, detector_.info().names, options_.drawing,
                    result.track_ids);
    draw_tallies(image, result.tallies, options_.drawing);
  }

  const Detector& detector_;
  const VideoOptions& options_;
  const VideoCallbacks& callbacks_;
  Tracker tracker_;
  TrackCounter counter_;
  Trails trails_;
  int64_t last_frame_ = -1;
  std::unique_ptr<VideoWindow> window_;
  std::optional<Recorder> recorder_;
  VideoSummary summary_;
};

}  // namespace

VideoSummary detect_video(const Detector& detector, const std::string& source,
                          const VideoOptions& options, const VideoCallbacks& callbacks) {
  const bool times_are_valid = options.timeout_seconds > 0 && options.reconnect_seconds >= 0;
  if (options.stride < 1 || !times_are_valid) {
    fail(ErrorCode::bad_argument,
         "The stride and the time-out must be above 0, and the time to reconnect not below it, but "
         "they are {}, {} and {}.",
         options.stride, options.timeout_seconds, options.reconnect_seconds);
  }
  if (std::error_code absent; std::filesystem::equivalent(source, options.output, absent)) {
    fail(ErrorCode::bad_argument, "{} is the input, so the output cannot go there.", source);
  }
  return VideoRun(detector, options, callbacks).run(source);
}

}  // namespace oncelook
