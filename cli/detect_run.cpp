#include "detect_run.h"

#include <chrono>

#include "commands.h"
#include "oncelook/explain.h"

namespace oncelook::cli {
namespace {

// What a shell reports for a program that Ctrl-C ended.
constexpr int kInterrupted = 130;

std::string place_of(const PictureReport& found) {
  if (found.frame) return fmt::format("{}, frame {}", found.source, *found.frame);
  if (found.page) return fmt::format("{}, page {}", found.source, *found.page);
  return std::string(found.source);
}

}  // namespace

DetectRun::DetectRun(const DetectCommandFlags& flags, Detector detector, const SourceList& sources)
    : flags_(flags),
      detector_(std::move(detector)),
      options_(flags.boxes.resolve(detector_.info().names)),
      sources_(sources) {
  // Before the streams, which may lie in the folder and make it look like somebody else's.
  if (flags.needs_folder()) {
    folder_.emplace(flags.output.empty() ? new_run_folder("runs").string() : flags.output,
                    sources.pictures, sources.videos);
  }
  json_.emplace(flags.json.file);
  if (!flags.video.options.count) {
    box_table_.emplace(flags.csv).write(csv_header(!sources.videos.empty()));
    return;
  }
  const std::vector<std::string>& names = detector_.info().names;
  const std::set<int> chosen(options_.classes.begin(), options_.classes.end());
  for (int class_id = 0; class_id < std::ssize(names); ++class_id) {
    if (chosen.empty() || chosen.contains(class_id)) counted_classes_.push_back(class_id);
  }
  count_table_.emplace(flags.csv.empty() && folder_ ? folder_->counts_file().string() : flags.csv)
      .write(count_header(names, counted_classes_));
}

int DetectRun::run() {
  size_t picture = 0;
  bool go_on = true;
  for (size_t video = 0; video < sources_.videos.size() && go_on; ++video) {
    const size_t before = sources_.videos[video].pictures_before;
    run_pictures(std::exchange(picture, before), before);
    go_on = run_video(video);
  }
  if (go_on) run_pictures(picture, sources_.pictures.size());
  if (count_table_) count_table_->write(to_count_rows("total", totals_, counted_classes_));
  print_counts(counted_sources_ > 1 ? "Counts over all sources" : "Counts", totals_);
  if (folder_ && has_results_) {
    fmt::print(stderr, "Saved in {}\n", printable(folder_->path().native()));
  }
  if (failed_ || !sources_.errors.empty()) return kBadInput;
  return interrupted_ ? kInterrupted : kSuccess;
}

void DetectRun::run_pictures(size_t begin, size_t end) {
  if (begin == end) return;
  const auto pictures = std::span(sources_.pictures).subspan(begin, end - begin);
  const Regions& regions = flags_.video.options.regions;
  const auto report_of = [&](const PictureResult& result) -> PictureReport {
    return {pictures[result.index].native(), result.width, result.height, result.detections,
            detector_.info().names,          result.page};
  };
  const auto save = [&](const PictureResult& result, Image& image) {
    if (!folder_) return;
    const RunPicture id(begin + result.index, result.page);
    save_extracts(id, report_of(result), image);
    if (!flags_.save_pictures) return;
    draw_regions(image, {.zones = regions.zones}, flags_.drawing);
    draw_detections(image, result.detections, detector_.info().names, flags_.drawing);
    folder_->save_picture(id, image);
  };
  int64_t objects = 0;
  int64_t done = 0;
  int64_t failures = 0;
  const auto on_result = [&](const PictureResult& result) {
    PictureReport found = report_of(result);
    if (result.error) {
      ++failures;
      report_error(found.source, *result.error);
    } else {
      ++done;
      objects += std::ssize(found.detections);
      note_once(result.note, found.source);
      note_once(result.hint, found.source);
      const Tallies tallies =
          count_table_ ? count_objects(found.detections, regions.zones) : Tallies();
      found.tallies = tallies;
      report(found, result.milliseconds);
      report_counts(place_of(found), tallies);
    }
    bar_->show(static_cast<int64_t>(result.index) + 1, std::ssize(pictures));
  };

  const auto start = std::chrono::steady_clock::now();
  bar_.emplace("pictures");
  detect_pictures(detector_, pictures, options_, on_result, save);
  bar_->clear();
  if (done + failures < 2) return;
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  fmt::print(stderr, "{} in {}, {:.2f} s ({:.1f} pictures/s){}\n", counted(objects, "object"),
             counted(done, "picture"), time.count(), static_cast<double>(done) / time.count(),
             failures > 0 ? fmt::format("; {} failed", failures) : "");
}

void DetectRun::save_extracts(const RunPicture& id, const PictureReport& found, ImageView image) {
  if (!folder_) return;
  if (flags_.save_labels || flags_.save_scores) folder_->save_labels(id, found, flags_.save_scores);
  if (flags_.save_crops) folder_->save_crops(id, found, image);
  if (flags_.save_raw) folder_->save_tensors(id, detector_.raw_outputs(image));
  if (flags_.show_grid) {
    size_t head = 0;
    for (const HeadGrid& grid : detector_.grids(image)) {
      folder_->save_grid(id, head++, draw_grid(image, grid, found.names));
    }
  }
}

std::FILE* DetectRun::console() const {
  return flags_.json.file == "-" || flags_.csv == "-" ? stderr : stdout;
}

void DetectRun::report(const PictureReport& found, double milliseconds) {
  has_results_ = true;
  if (!flags_.quiet || console() != stdout) bar_->clear();
  note_missing_characters(found);
  if (*json_) json_->write(to_json_line(found));
  if (box_table_ && *box_table_) box_table_->write(to_csv_rows(found, !sources_.videos.empty()));
  if (flags_.quiet) return;
  fmt::print(console(), "{}: {}, {:.0f} ms\n", printable(place_of(found)),
             printable(summarize(found)), milliseconds);
  std::fflush(console());
}

void DetectRun::report_error(std::string_view source, const Error& error) {
  failed_ = true;
  bar_->clear();
  const std::string_view message = error.what();
  print_error(message.starts_with(source) ? std::string(message)
                                          : fmt::format("{}: {}", source, message));
}

void DetectRun::report_counts(std::string_view source, std::span<const Tally> tallies) {
  if (!count_table_) return;
  ++counted_sources_;
  count_table_->write(to_count_rows(source, tallies, counted_classes_));
  add_tallies(totals_, tallies);
}

void DetectRun::print_counts(std::string_view heading, std::span<const Tally> tallies) const {
  std::vector<std::vector<std::string>> rows;
  for (const Tally& tally : tallies) {
    if (tally.kind == Tally::Kind::present) continue;
    rows.push_back({"  " + tally.measure, with_commas(tally.total()),
                    tally.total() > 0 ? summarize(tally, detector_.info().names) : ""});
  }
  if (rows.empty()) return;
  fmt::print(console(), "{}:\n{}", printable(heading), format_table("lrl", rows));
  std::fflush(console());
}

// A folder from one microscope would repeat the same note for every picture.
void DetectRun::note_once(const std::string& note, std::string_view source) {
  if (note.empty() || !notes_.insert(note).second) return;
  bar_->clear();
  print_note(fmt::format("{}: {}", source, note));
}

void DetectRun::note_missing_characters(const PictureReport& found) {
  if (!flags_.save_pictures || !flags_.drawing.labels) return;
  for (const Detection& detection : found.detections) {
    const std::string name = class_name(found.names, detection.class_id);
    if (!drawn_classes_.insert(detection.class_id).second || can_draw_text(name)) continue;
    note_once("No installed font has all the characters of this label. Install one, such as Noto.",
              name);
  }
}

}  // namespace oncelook::cli
