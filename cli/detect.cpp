#include <chrono>
#include <future>
#include <memory>
#include <optional>
#include <set>

#include "commands.h"
#include "console.h"
#include "flags.h"
#include "oncelook/draw.h"
#include "oncelook/explain.h"
#include "oncelook/pipeline.h"
#include "oncelook/results_folder.h"
#include "oncelook/sources.h"
#include "result_stream.h"

namespace oncelook::cli {
namespace {

struct DetectCommandFlags {
  std::vector<std::string> sources;
  ModelFlags model;
  DetectFlags boxes;
  DrawOptions drawing;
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
    return save_pictures || save_labels || save_scores || save_crops || save_raw || show_grid;
  }
};

void check_destinations(const DetectCommandFlags& flags) {
  if (same_destination(flags.json.file, flags.csv)) {
    throw CLI::ValidationError("--json and --csv need different files.");
  }
  std::vector<std::string> inputs = flags.sources;
  inputs.insert(inputs.end(), {flags.model.model, flags.model.options.model.weights,
                               flags.model.options.model.names});
  for (const std::string& input : inputs) {
    if (same_destination(flags.json.file, input) || same_destination(flags.csv, input)) {
      throw CLI::ValidationError(input + " is an input, so the results cannot go there.");
    }
  }
}

// One run over a list of pictures, with everything that it writes.
class DetectRun {
 public:
  DetectRun(const DetectCommandFlags& flags, Detector detector,
            std::span<const std::filesystem::path> pictures)
      : flags_(flags),
        detector_(std::move(detector)),
        options_(flags.boxes.resolve(detector_.info().names)),
        pictures_(pictures) {
    // Before the streams, which may lie in the folder and make it look like somebody else's.
    if (flags.needs_folder()) {
      folder_.emplace(flags.output.empty() ? new_run_folder("runs").string() : flags.output,
                      pictures);
    }
    json_.emplace(flags.json.file);
    csv_.emplace(flags.csv).write(kCsvHeader);
  }

  // Returns whether every picture went well.
  bool run() {
    const auto start = std::chrono::steady_clock::now();
    detect_pictures(
        detector_, pictures_, options_, [this](const PictureResult& result) { report(result); },
        [this](const PictureResult& result, Image& image) { save(result, image); });
    bar_.clear();
    print_totals(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    return failures_ == 0;
  }

 private:
  PictureReport report_of(const PictureResult& result) const {
    return {pictures_[result.index].native(), result.width, result.height, result.detections,
            detector_.info().names,           result.page};
  }

  void save(const PictureResult& result, Image& image) {
    if (!folder_) return;
    const RunPicture id(result.index, result.page);
    const PictureReport found = report_of(result);
    if (flags_.save_labels || flags_.save_scores) {
      folder_->save_labels(id, found, flags_.save_scores);
    }
    if (flags_.save_crops) folder_->save_crops(id, found, image);
    if (flags_.save_raw) folder_->save_tensors(id, detector_.raw_outputs(image));
    if (flags_.show_grid) {
      size_t head = 0;
      for (const HeadGrid& grid : detector_.grids(image)) {
        folder_->save_grid(id, head++, draw_grid(image, grid, found.names));
      }
    }
    if (flags_.save_pictures) {
      draw_detections(image, found.detections, found.names, flags_.drawing);
      folder_->save_picture(id, image);
    }
  }

  void report(const PictureResult& result) {
    const PictureReport found = report_of(result);
    if (result.error) {
      ++failures_;
      bar_.clear();
      const std::string_view message = result.error->what();
      print_error(message.starts_with(found.source) ? std::string(message)
                                                    : fmt::format("{}: {}", found.source, message));
    } else {
      const bool stdout_is_taken = flags_.json.file == "-" || flags_.csv == "-";
      if (!flags_.quiet || stdout_is_taken) bar_.clear();
      note_once(result.note, found.source);
      note_once(result.hint, found.source);
      note_missing_characters(found);
      if (*json_) json_->write(to_json_line(found));
      if (*csv_) csv_->write(to_csv_rows(found));
      if (!flags_.quiet) {
        std::FILE* console = stdout_is_taken ? stderr : stdout;
        fmt::print(console, "{}{}: {}, {:.0f} ms\n", printable(found.source),
                   result.page ? fmt::format(", page {}", *result.page) : "",
                   printable(summarize(found)), result.milliseconds);
        std::fflush(console);
      }
      ++done_;
      objects_ += std::ssize(found.detections);
    }
    bar_.show(static_cast<int64_t>(result.index) + 1, std::ssize(pictures_));
  }

  // A folder from one microscope would repeat the same note for every picture.
  void note_once(const std::string& note, std::string_view source) {
    if (note.empty() || !notes_.insert(note).second) return;
    bar_.clear();
    print_note(fmt::format("{}: {}", source, note));
  }

  void note_missing_characters(const PictureReport& found) {
    if (!flags_.save_pictures || !flags_.drawing.labels) return;
    for (const Detection& detection : found.detections) {
      const std::string name = class_name(found.names, detection.class_id);
      if (!drawn_classes_.insert(detection.class_id).second || can_draw_text(name)) continue;
      note_once(
          "No installed font has all the characters of this label. Install one, such as Noto.",
          name);
    }
  }

  void print_totals(double seconds) const {
    if (done_ + failures_ > 1) {
      fmt::print(stderr, "{} in {}, {:.2f} s ({:.1f} pictures/s){}\n", counted(objects_, "object"),
                 counted(done_, "picture"), seconds, static_cast<double>(done_) / seconds,
                 failures_ > 0 ? fmt::format("; {} failed", failures_) : "");
    }
    if (folder_ && done_ > 0)
      fmt::print(stderr, "Saved in {}\n", printable(folder_->path().native()));
  }

  const DetectCommandFlags& flags_;
  Detector detector_;
  DetectOptions options_;
  std::span<const std::filesystem::path> pictures_;
  std::optional<ResultsFolder> folder_;
  std::optional<ResultStream> json_;
  std::optional<ResultStream> csv_;
  ProgressBar bar_{"pictures"};
  std::set<std::string> notes_;
  std::set<int> drawn_classes_;
  int64_t objects_ = 0;
  int64_t done_ = 0;
  int64_t failures_ = 0;
};

int run_detect(const DetectCommandFlags& flags) {
  if (flags.sources.empty()) throw CLI::RequiredError("SOURCE");
  check_destinations(flags);
  const PictureList list = list_pictures(flags.sources);
  for (const Error& error : list.errors) print_error(error.what());
  if (list.pictures.empty()) return kBadInput;

  // Finding the system's fonts takes as long as loading a small model, so do both at once.
  std::future<bool> fonts;
  if (flags.save_pictures && flags.drawing.labels) {
    fonts = std::async(std::launch::async, can_draw_text, "0");
  }
  DetectRun run(flags, flags.model.load(), list.pictures);
  return run.run() && list.errors.empty() ? kSuccess : kBadInput;
}

void add_output_flags(CLI::App& command, DetectCommandFlags& flags) {
  const auto add_switch = [&command](const char* name, bool& setting, bool value,
                                     const char* help) {
    command
        .add_flag_callback(
            name, [&setting, value] { setting = value; }, help)
        ->group("Output");
  };
  command.add_option("-o,--output", flags.output, "Save here (a new folder under runs/)")
      ->group("Output")
      ->type_name("DIR");
  add_switch("--no-save", flags.save_pictures, false, "Save no annotated pictures");
  add_switch("--save-txt", flags.save_labels, true, "Save YOLO text labels in labels/");
  add_switch("--save-conf", flags.save_scores, true, "The same, with a score on each line");
  add_switch("--save-crops", flags.save_crops, true, "Save each object in crops/CLASS/");
  add_switch("--save-raw", flags.save_raw, true, "Save the heads' tensors in raw/, as .npy");
  add_switch("--show-grid", flags.show_grid, true, "Save each head's cells as a picture in grids/");
  flags.json.add_to(command);
  command.add_option("--csv", flags.csv, "Write a row for each box; - is standard output")
      ->group("Output")
      ->type_name("FILE")
      ->check(not_an_input_kind());
  command
      .add_option("--line-width", flags.drawing.line_width,
                  "In pixels; labels grow with it (suits the picture)")
      ->group("Output")
      ->type_name("N")
      ->check(between(1, 1000));
  add_switch("--hide-labels", flags.drawing.labels, false, "Draw boxes only, as for crowded cells");
  add_switch("--hide-conf", flags.drawing.scores, false, "Draw labels without scores");
  add_switch("-q,--quiet", flags.quiet, true, "Print no line for each picture");
}

}  // namespace

Action detect_command(CLI::App& command) {
  auto flags = std::make_shared<DetectCommandFlags>();
  command
      .add_option("SOURCE", flags->sources, "Pictures, folders, or .txt files that list pictures")
      ->type_name("")
      ->required();
  flags->model.add_to(command);
  flags->boxes.add_to(command);
  flags->boxes.add_tile_flags_to(command);
  command
      .add_flag_callback(
          "--no-nms", [flags] { flags->boxes.options.nms = false; },
          "Give every box above --conf, with no suppression")
      ->group("Boxes");
  add_output_flags(command, *flags);
  flags->model.add_engine_flags_to(command);
  command.footer(R"(Examples:
  oncelook detect dog.jpg
  oncelook detect -m net.cfg photos/ -o results --save-txt
  oncelook detect -m yolov8n.onnx --classes person,car --conf 0.5 street.jpg
  oncelook detect -m net.cfg --weights best.weights list.txt --no-save --json -)");
  return [flags, &command] {
    flags->boxes.take_classes_from(command, flags->sources);
    flags->drawing.tile = flags->boxes.options.tile;
    return run_detect(*flags);
  };
}

}  // namespace oncelook::cli
