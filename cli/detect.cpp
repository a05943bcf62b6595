#include <filesystem>
#include <future>
#include <memory>

#include "commands.h"
#include "detect_run.h"

namespace oncelook::cli {
namespace {

// Without this, a forgotten -m would download the default model.
void check_sources(const std::vector<std::string>& sources) {
  if (sources.empty()) throw CLI::RequiredError("SOURCE");
  for (const std::string& source : sources) {
    if (has_model_extension(source) && std::filesystem::is_regular_file(source)) {
      throw CLI::ValidationError(
          source + " is a model's file, not a source. Give it with -m, --weights or --names.");
    }
  }
}

void check_destinations(const DetectCommandFlags& flags) {
  if ((has_picture_extension(flags.output) || has_video_extension(flags.output)) &&
      !std::filesystem::is_directory(flags.output)) {
    throw CLI::ValidationError(
        "--output",
        fmt::format(
            "a folder is needed, not '{}'. Each result is saved in it under its source's name.",
            flags.output));
  }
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

int run_detect(const DetectCommandFlags& flags) {
  check_sources(flags.sources);
  check_destinations(flags);
  const SourceList list = list_sources(flags.sources);
  for (const Error& error : list.errors) print_error(error.what());
  if (list.pictures.empty() && list.videos.empty()) return kBadInput;
  if (list.videos.empty()) flags.video.refuse_for_pictures();

  // Finding the system's fonts takes as long as loading a small model, so do both at once.
  std::future<bool> fonts;
  if (flags.save_pictures && flags.drawing.labels) {
    fonts = std::async(std::launch::async, can_draw_text, "0");
  }
  DetectRun run(flags, flags.model.load(), list);
  return run.run();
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
  add_switch("--no-save", flags.save_pictures, false, "Save no annotated pictures or videos");
  add_switch("--save-txt", flags.save_labels, true, "Save YOLO text labels in labels/");
  add_switch("--save-conf", flags.save_scores, true, "The same, with a score on each line");
  add_switch("--save-crops", flags.save_crops, true, "Save each object in crops/CLASS/");
  add_switch("--save-raw", flags.save_raw, true, "Save the heads' tensors in raw/, as .npy");
  add_switch("--show-grid", flags.show_grid, true, "Save each head's cells as a picture in grids/");
  flags.json.add_to(command);
  command
      .add_option("--csv", flags.csv,
                  "Write a row for each box, or the counts; - is standard output")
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
  add_switch("-q,--quiet", flags.quiet, true, "Print no line for each picture or frame");
}

}  // namespace

Action detect_command(CLI::App& command) {
  auto flags = std::make_shared<DetectCommandFlags>();
  command
      .add_option("SOURCE", flags->sources,
                  "Pictures, folders, .txt lists of pictures, videos, cameras (0) or streams")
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
  flags->video.add_to(command);
  flags->model.add_engine_flags_to(command);
  command.footer(R"(Examples:
  oncelook detect dog.jpg
  oncelook detect -m net.cfg photos/ -o results --save-txt
  oncelook detect -m yolov8n.onnx --classes person,car --conf 0.5 street.jpg
  oncelook detect road.mp4 --line 0,200,768,200
  oncelook detect 0 --track --show --no-save
  oncelook detect -m net.cfg --weights best.weights list.txt --no-save --json -)");
  return [flags, &command] {
    flags->boxes.take_classes_from(command, flags->sources);
    flags->drawing.tile = flags->boxes.options.tile;
    flags->video.complete();
    return run_detect(*flags);
  };
}

}  // namespace oncelook::cli
