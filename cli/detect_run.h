#pragma once

#include <optional>
#include <set>

#include "console.h"
#include "flags.h"
#include "oncelook/pipeline.h"
#include "oncelook/results_folder.h"
#include "oncelook/sources.h"
#include "result_stream.h"
#include "video_flags.h"

namespace oncelook::cli {

struct DetectCommandFlags {
  std::vector<std::string> sources;
  ModelFlags model;
  DetectFlags boxes;
  DrawOptions drawing;
  VideoFlags video;
  JsonFlag json;
  std::string csv;
  std::string output;
  bool save_pictures = true;
  bool save_labels = false;
  bool save_scores = false;
  bool save_crops = false;
  bool save_raw = false;
  bool show_grid = false;
  bool quiet = false;

  bool needs_folder() const {
    return save_pictures || save_labels || save_scores || save_crops || save_raw || show_grid ||
           video.save_mot;
  }
};

/// One run of `detect` over its sources, with everything that it writes.
class DetectRun {
 public:
  DetectRun(const DetectCommandFlags& flags, Detector detector, const SourceList& sources);

  /// Returns the exit status.
  int run();

 private:
  void run_pictures(size_t begin, size_t end);
  /// Returns false if the user stopped it. This and print_video_totals() are in detect_video.cpp.
  bool run_video(size_t index);
  void print_video_totals(const std::string& name, const VideoSummary& summary, double seconds);

  /// What is made from a picture or frame with nothing drawn on it.
  void save_extracts(const RunPicture& id, const PictureReport& found, ImageView image);
  void report(const PictureReport& found, double milliseconds);
  void report_error(std::string_view source, const Error& error);
  void report_counts(std::string_view source, std::span<const Tally> tallies);
  void print_counts(std::string_view heading, std::span<const Tally> tallies) const;
  void note_once(const std::string& note, std::string_view source);
  void note_missing_characters(const PictureReport& found);
  std::FILE* console() const;

  const DetectCommandFlags& flags_;
  Detector detector_;
  DetectOptions options_;
  const SourceList& sources_;
  std::optional<ResultsFolder> folder_;
  std::optional<ResultStream> json_;
  std::optional<ResultStream> box_table_;
  std::optional<ResultStream> count_table_;
  /// The columns of `count_table_`.
  std::vector<int> counted_classes_;
  Tallies totals_;
  int64_t counted_sources_ = 0;
  std::optional<ProgressBar> bar_;
  std::set<std::string> notes_;
  std::set<int> drawn_classes_;
  bool has_results_ = false;
  bool failed_ = false;
  bool interrupted_ = false;
};

}  // namespace oncelook::cli
