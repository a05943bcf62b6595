#include "api/toolkit/frame_search.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/toolkit/video_address.h"
#include "media/orientation.h"
#include "oncelook/sources.h"

namespace oncelook {

FrameSearch::FrameSearch(Detector detector, const std::string& source, const VideoOptions& options,
                         VideoWriter* sound_to)
    : detector_(std::move(detector)), options_(options), searched_(detector_.threads() + 1) {
  VideoAddress address = parse_video_address(source);
  settings_ = {.kind = address.kind,
               .address = std::move(address.address),
               .name = hide_secrets(source),
               .threads = detector_.threads(),
               .timeout = std::chrono::duration<double>(options.timeout_seconds),
               .first_frame_at = &first_frame_at_,
               .stop = stop_.get_token(),
               .sound_to = sound_to};
  thread_ = std::thread(&FrameSearch::run, this);
}

FrameSearch::~FrameSearch() {
  shut_down();
}

void FrameSearch::shut_down() {
  stop();
  decoded_.close();
  searched_.close();
  if (thread_.joinable()) thread_.join();
}

void FrameSearch::finish(VideoSummary& summary) {
  shut_down();
  summary.live = live_;
  summary.dropped = dropped_;
  summary.reconnections = reconnections_;
}

void FrameSearch::run() {
  DetectOptions search = options_.detect;
  if (options_.track || options_.count) {
    search.confidence = std::min(search.confidence, kWeakBoxConfidence);
  }
  std::vector<std::jthread> workers;
  try {
    std::unique_ptr<VideoReader> reader = video_module(settings_.name).open_reader(settings_);
    live_ = reader->live;
    // A frame for each core gives the most frames a second; all cores on one give the least delay.
    search.single_thread = search.single_thread || !live_;
    for (int i = live_ ? 1 : detector_.threads(); i > 0; --i) {
      workers.emplace_back([this, &search] { search_frames(search); });
    }
    read_all(std::move(reader));
  } catch (...) {
    if (!stop_.stop_requested()) failure_ = std::current_exception();
  }
  decoded_.close();
  workers.clear();
  searched_.close();
}

void FrameSearch::read_all(std::unique_ptr<VideoReader> reader) {
  int64_t number = 0;
  while (!stop_.stop_requested()) {
    SearchedFrame frame;
    try {
      if (!reader) reader = video_module(settings_.name).open_reader(settings_);
      frame.original = reader->next();
    } catch (const Error& error) {
      if (!live_ || stop_.stop_requested()) throw;
      reader.reset();
      wait_to_reconnect(error);
      continue;
    }
    if (!frame.original) return;
    if (std::exchange(lost_at_, std::nullopt)) {
      ++reconnections_;
      note(settings_.name + ": connected again.");
    }
    frame.result = {
        .frame = number++, .frame_count = reader->frame_count, .seconds = frame.original->seconds};
    if (frame.result.frame % options_.stride != 0) continue;
    if (live_) {
      dropped_ += static_cast<int64_t>(decoded_.replace(std::move(frame)));
    } else {
      decoded_.push(std::move(frame));
    }
  }
}

void FrameSearch::wait_to_reconnect(const Error& cause) {
  if (options_.reconnect_seconds <= 0) throw cause;
  if (!lost_at_) {
    lost_at_ = Clock::now();
    note(fmt::format("{} Reconnecting.", cause.what()));
  }
  const double lost_for = std::chrono::duration<double>(Clock::now() - *lost_at_).count();
  if (lost_for >= options_.reconnect_seconds) {
    throw Error(cause.code(), fmt::format("{} Gave up after {:.0f} s.", cause.what(), lost_for));
  }
  std::mutex mutex;
  std::unique_lock lock(mutex);
  const std::chrono::duration<double> pause(std::clamp(lost_for / 4, 0.2, 5.0));
  std::condition_variable_any().wait_for(lock, stop_.get_token(), pause, [] { return false; });
}

void FrameSearch::search_frames(const DetectOptions& options) {
  while (true) {
    std::unique_lock turn(turn_);
    std::optional<SearchedFrame> frame = decoded_.pop();
    std::promise<SearchedFrame> promise;
    if (!frame || !searched_.push(promise.get_future())) return;
    turn.unlock();
    try {
      frame->image = turn_upright(frame->original->to_rgb(), frame->original->orientation);
      FrameResult& result = frame->result;
      result.width = frame->image.width();
      result.height = frame->image.height();
      const Clock::time_point start = Clock::now();
      result.detections = detector_.detect(frame->image, options);
      result.milliseconds = std::chrono::duration<double, std::milli>(Clock::now() - start).count();
      promise.set_value(std::move(*frame));
    } catch (...) {
      promise.set_exception(std::current_exception());
    }
  }
}

std::optional<SearchedFrame> FrameSearch::next() {
  if (std::optional<std::future<SearchedFrame>> frame = searched_.pop()) return frame->get();
  if (failure_) std::rethrow_exception(failure_);
  return std::nullopt;
}

void FrameSearch::note(std::string text) {
  const std::scoped_lock lock(notes_mutex_);
  notes_.push_back(std::move(text));
}

std::vector<std::string> FrameSearch::take_notes() {
  const std::scoped_lock lock(notes_mutex_);
  return std::exchange(notes_, {});
}

}  // namespace oncelook
