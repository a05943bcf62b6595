#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>

#include "detect_run.h"

namespace oncelook::cli {
namespace {

// While this lives, Ctrl-C and a closed pipe let the run finish its file. A second Ctrl-C kills.
class StopSignals {
 public:
  StopSignals() {
    for (size_t i = 0; i < std::size(kSignals); ++i) {
      struct sigaction action {};
      action.sa_handler = [](int) { received = true; };
      action.sa_flags = SA_RESTART | (kSignals[i] == SIGINT ? SA_RESETHAND : 0);
      sigaction(kSignals[i], &action, &before_[i]);
      // `nohup` must keep its meaning.
      if (kSignals[i] == SIGHUP && before_[i].sa_handler == SIG_IGN) restore(i);
    }
  }
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals() {
    for (size_t i = 0; i < std::size(kSignals); ++i) restore(i);
  }

  static inline std::atomic<bool> received = false;

 private:
  static constexpr int kSignals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};

  void restore(size_t i) { sigaction(kSignals[i], &before_[i], nullptr); }

  struct sigaction before_[std::size(kSignals)]{};
};

// Coordinates from another resolution would otherwise give a count of 0 and no reason.
void note_regions_outside(const Regions& regions, const std::string& name, int width, int height) {
  const auto check = [&](const char* kind, size_t index, const std::vector<Point>& corners) {
    const auto [left, right] = std::ranges::minmax(corners, {}, &Point::x);
    const auto [top, bottom] = std::ranges::minmax(corners, {}, &Point::y);
    if (right.x < 0 || bottom.y < 0 || left.x > static_cast<float>(width) ||
        top.y > static_cast<float>(height)) {
      print_note(fmt::format("{}: {} {} is outside the {}x{} frame, so it counts nothing.", name,
                             kind, index + 1, width, height));
    }
  };
  for (size_t i = 0; i < regions.lines.size(); ++i) {
    check("line", i, {regions.lines[i].from, regions.lines[i].to});
  }
  for (size_t i = 0; i < regions.zones.size(); ++i) check("zone", i, regions.zones[i]);
}

}  // namespace

bool DetectRun::run_video(size_t index) {
  const std::string& source = sources_.videos[index].source;
  const std::string name = hide_secrets(source);
  RunPicture id(sources_.pictures.size() + index);
  VideoOptions options = flags_.video.options;
  options.detect = options_;
  options.drawing = flags_.drawing;
  if (folder_ && flags_.save_pictures) options.output = folder_->video_file(id.index);
  ResultStream tracks(folder_ && flags_.video.save_mot ? folder_->tracks_file(id.index) : "");

  const auto on_frame = [&](const FrameResult& result, ImageView image) {
    if (!id.frame) note_regions_outside(options.regions, name, result.width, result.height);
    const PictureReport found{.source = name,
                              .width = result.width,
                              .height = result.height,
                              .detections = result.detections,
                              .names = detector_.info().names,
                              .frame = result.frame,
                              .seconds = result.seconds,
                              .track_ids = result.track_ids,
                              .tallies = result.tallies};
    id.frame = result.frame;
    save_extracts(id, found, image);
    if (tracks) tracks.write(to_mot_lines(found));
    report(found, result.milliseconds);
    bar_->show(result.frame + 1, result.frame_count);
  };
  const auto on_note = [this](const std::string& note) {
    bar_->clear();
    print_note(note);
  };

  const auto start = std::chrono::steady_clock::now();
  bar_.emplace("frames");
  const StopSignals signals;
  const VideoSummary summary = detect_video(
      detector_, source, options, {on_frame, on_note, [] { return StopSignals::received.load(); }});
  bar_->clear();
  if (summary.error) report_error(name, *summary.error);
  if (summary.frames > 0) {
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    print_video_totals(name, summary, time.count());
    report_counts(name, summary.tallies);
  }
  // A live source has no other end.
  interrupted_ = summary.stopped && !summary.live && StopSignals::received;
  return !summary.stopped;
}

void DetectRun::print_video_totals(const std::string& name, const VideoSummary& summary,
                                   double seconds) {
  const std::string losses = fmt::format("; {} dropped, {}", summary.dropped,
                                         counted(summary.reconnections, "reconnection"));
  fmt::print(stderr, "{}: {}, {:.2f} s ({:.1f} frames/s){}{}\n", printable(name),
             counted(summary.frames, "frame"), seconds,
             static_cast<double>(summary.frames) / seconds, summary.live ? losses : "",
             summary.stopped ? "; stopped" : "");
  if (sources_.videos.size() + sources_.pictures.size() > 1) print_counts(name, summary.tallies);
}

}  // namespace oncelook::cli
