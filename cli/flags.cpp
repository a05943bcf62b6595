#include "flags.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <memory>
#include <optional>

#include "console.h"
#include "oncelook/picture.h"
#include "oncelook/results.h"
#include "oncelook/sources.h"
#include "onnx_flags.h"

namespace oncelook::cli {
namespace {

template <typename Number>
std::optional<Number> whole_text_as(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

void parse_input_size(std::string_view text, ModelOptions& options) {
  const size_t cross = text.find_first_of("xX");
  options.width = whole_text_as<int>(text.substr(0, cross)).value_or(0);
  options.height = cross == std::string_view::npos
                       ? options.width
                       : whole_text_as<int>(text.substr(cross + 1)).value_or(0);
  if (options.width <= 0 || options.height <= 0) {
    throw CLI::ValidationError(fmt::format(
        "--imgsz: a size such as 416 or 640x384 (width first) is needed, not '{}'.", text));
  }
}

// Adds every class that `word` means: a model may give two classes one name.
void add_classes(const std::string& word, const std::vector<std::string>& names,
                 std::vector<int>& classes) {
  const size_t before = classes.size();
  for (int id = 0; id < std::ssize(names); ++id) {
    if (names[id] == word) classes.push_back(id);
  }
  if (classes.size() > before) return;
  const int id = whole_text_as<int>(word).value_or(-1);
  if (id < 0 || id >= std::ssize(names)) {
    throw CLI::ValidationError(fmt::format(
        "--classes: the model has no class '{}'. Give names or numbers from 0 to {}, with commas "
        "between them. `oncelook info` lists the names.",
        word, std::ssize(names) - 1));
  }
  classes.push_back(id);
}

}  // namespace

CLI::Validator between(double least, double most) {
  const auto check = [least, most](const std::string& text) {
    const std::optional<double> number = whole_text_as<double>(text);
    if (number && *number >= least && *number <= most) return std::string();
    return fmt::format("a number from {} to {} is needed, not '{}'.", least, most, text);
  };
  return {check, ""};
}

CLI::Validator one_of(const std::vector<std::string>& words) {
  const auto check = [words](const std::string& text) {
    if (std::ranges::count(words, text) > 0) return std::string();
    return fmt::format("{} is needed, not '{}'.", fmt::join(words, " or "), text);
  };
  return {check, ""};
}

bool has_model_extension(const std::string& file) {
  const std::filesystem::path ending = std::filesystem::path(file).extension();
  return ending == ".cfg" || ending == ".weights" || ending == ".names" || ending == ".onnx";
}

CLI::Validator not_an_input_kind() {
  const auto check = [](const std::string& file) {
    const bool model = has_model_extension(file);
    const bool video = has_video_extension(file);
    if (!model && !video && !has_picture_extension(file)) return std::string();
    return fmt::format("a file for the results is needed, but '{}' names a {}.", file,
                       model   ? "model's file"
                       : video ? "video"
                               : "picture");
  };
  return {check, ""};
}

bool same_destination(const std::string& a, const std::string& b) {
  namespace fs = std::filesystem;
  if (a.empty() || b.empty()) return false;
  std::error_code absent;
  return fs::absolute(a).lexically_normal() == fs::absolute(b).lexically_normal() ||
         fs::equivalent(a, b, absent);
}

DownloadProgress download_display() {
  struct Display {
    std::string address;
    std::optional<ProgressBar> bar;
  };
  return [display = std::make_shared<Display>()](const std::string& address, int64_t received,
                                                 int64_t total) {
    if (address != display->address || !display->bar) {
      display->address = address;
      display->bar.emplace("MB");
      fmt::print(stderr, "Downloading {}\n", printable(address));
    }
    display->bar->show(received / 1'000'000, total / 1'000'000);
  };
}

void print_assumptions(const ModelInfo& info) {
  for (const std::string& assumption : info.assumptions) print_note(assumption);
}

void ModelFlags::add_to(CLI::App& command) {
  const auto add = [](CLI::Option* option, const char* value) {
    return option->group("Model")->type_name(value);
  };
  ModelOptions& parts = options.model;
  add(command.add_option("-m,--model", model,
                         fmt::format("A .cfg, .weights or .onnx file, or a name ({})", model)),
      "MODEL");
  add(command.add_option_function<std::string>(
          "--weights", [&parts](const std::string& file) { parts.weights = file; },
          "The weights, if their name differs from the .cfg's"),
      "FILE");
  add(command.add_option_function<std::string>(
          "--names", [&parts](const std::string& file) { parts.names = file; },
          "Class names, one a line"),
      "FILE");
  add(command.add_option_function<std::string>(
          "--imgsz", [&parts](const std::string& text) { parse_input_size(text, parts); },
          "The network's input size (the model's own)"),
      "N|WxH");
  const auto set_resize = [&parts](const std::string& mode) {
    parts.resize = mode == "stretch" ? ResizeMode::stretch : ResizeMode::letterbox;
  };
  add(command.add_option_function<std::string>("--resize", set_resize,
                                               "stretch or letterbox (the model's own)"),
      "MODE")
      ->check(one_of({"stretch", "letterbox"}));
  add_onnx_flags(command, parts);
}

void ModelFlags::add_engine_flags_to(CLI::App& command) {
  const auto set_precision = [this](const std::string& word) {
    options.precision = word == "auto" ? Precision::automatic : Precision::fp32;
  };
  command
      .add_option_function<std::string>("--precision", set_precision,
                                        "auto may use 16-bit products; fp32 never does (auto)")
      ->group("Engine")
      ->type_name("auto|fp32")
      ->check(one_of({"auto", "fp32"}));
  command.add_option("--threads", options.threads, "Threads to use (one for each usable CPU)")
      ->group("Engine")
      ->type_name("N")
      ->check(between(0, 1024));
  command.add_option("--device", device_, "This build runs on the CPU only")
      ->group("Engine")
      ->type_name("cpu")
      ->check(one_of({"cpu", "cuda"}));
}

std::filesystem::path ModelFlags::path() const {
  return resolve_model(model, download_display());
}

ModelInfo ModelFlags::describe() const {
  ModelInfo info = describe_model(path(), options.model);
  print_assumptions(info);
  return info;
}

Detector ModelFlags::load() const {
  if (device_ == "cuda") {
    throw Error(ErrorCode::unsupported, "This build has no CUDA back end. Use --device cpu.");
  }
  const std::filesystem::path file = path();
  Detector detector = Detector::load(file, options);
  print_assumptions(detector.info());
  return detector;
}

void DetectFlags::add_to(CLI::App& command) {
  constexpr const char* kGroup = "Boxes";
  command
      .add_option("--conf", options.confidence,
                  fmt::format("Keep the boxes that score above this ({})", options.confidence))
      ->group(kGroup)
      ->type_name("F")
      ->check(between(0, 1));
  command
      .add_option_function<float>(
          "--iou", [this](const float& iou) { options.iou = iou; },
          "NMS drops a box that overlaps more (the model's own)")
      ->group(kGroup)
      ->type_name("F")
      ->check(between(0, 1));
  command.add_option("--classes", classes_, "Keep these names or numbers: person,car or 0,2")
      ->group(kGroup)
      ->type_name("LIST")
      ->delimiter(',')
      ->allow_extra_args(std::ranges::none_of(command.get_options(), &CLI::Option::get_positional));
  command.add_flag("--agnostic-nms", options.agnostic_nms, "Let a box suppress other classes too")
      ->group(kGroup);
  command
      .add_flag_callback(
          "--multi-label", [this] { options.multi_label = true; },
          "Let one box carry several classes (the model's own rule)")
      ->group(kGroup);
  command
      .add_option(
          "--max-det", options.max_detections,
          fmt::format("At most this many boxes a picture or tile ({})", options.max_detections))
      ->group(kGroup)
      ->type_name("N")
      ->check(between(1, 1e9));
  command
      .add_flag("--dense-heads", options.dense_heads,
                "Compute every cell of the heads: the same boxes, slower")
      ->group("Engine");
}

void DetectFlags::add_tile_flags_to(CLI::App& command) {
  CLI::Option* tile =
      command.add_option("--tile", options.tile, "Search large pictures in tiles of N pixels")
          ->group("Boxes")
          ->type_name("N")
          ->check(between(kMinTile, kMaxPictureSide));
  command
      .add_option("--tile-overlap", options.tile_overlap,
                  fmt::format("The share by which tiles overlap ({})", options.tile_overlap))
      ->group("Boxes")
      ->type_name("F")
      ->check(between(0, kMaxTileOverlap))
      ->needs(tile);
}

void DetectFlags::take_classes_from(const CLI::App& command, std::vector<std::string>& arguments) {
  auto argument = arguments.begin();
  bool after_classes = false;
  for (const CLI::Option* option : command.parse_order()) {
    if (!option->get_positional()) {
      after_classes = option->check_lname("classes");
      continue;
    }
    if (argument == arguments.end()) return;
    std::error_code unknown;
    after_classes = after_classes && argument->find_first_of("./") == std::string::npos &&
                    !std::filesystem::exists(*argument, unknown);
    if (after_classes) classes_.push_back(*argument);
    argument = after_classes ? arguments.erase(argument) : argument + 1;
  }
}

DetectOptions DetectFlags::resolve(const std::vector<std::string>& names) const {
  DetectOptions resolved = options;
  for (const std::string& word : classes_) {
    add_classes(CLI::detail::trim_copy(word), names, resolved.classes);
  }
  return resolved;
}

void JsonFlag::add_to(CLI::App& command) {
  command.add_option("--json", file, "Write the results as JSON; - is standard output")
      ->group("Output")
      ->type_name("FILE")
      ->check(not_an_input_kind());
}

void JsonFlag::print(std::string_view text) const {
  fmt::print(file == "-" ? stderr : stdout, "{}", text);
}

void JsonFlag::write(const Json& object) const {
  if (file.empty()) return;
  const std::string text = object.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
  if (file == "-") {
    fmt::print("{}", text);
  } else {
    save_file(file, text);
  }
}

}  // namespace oncelook::cli
