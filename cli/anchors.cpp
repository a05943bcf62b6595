#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "commands.h"
#include "console.h"
#include "data_flags.h"
#include "flags.h"

namespace oncelook::cli {
namespace {

constexpr int kDefaultAnchorInput = 416;

struct AnchorsFlags {
  DataFlags data;
  ModelFlags model;
  JsonFlag json;
  int count = 9;
  int stride = 1;
  uint64_t seed = 0;
};

/// The network's input: a model's if one is given, and otherwise what the flags say.
ModelInfo anchor_input(const ModelFlags& flags) {
  if (!flags.model.empty()) return flags.describe();
  const ModelOptions& given = flags.options.model;
  return {.width = given.width > 0 ? given.width : kDefaultAnchorInput,
          .height = given.height > 0 ? given.height : kDefaultAnchorInput,
          .resize = given.resize.value_or(ResizeMode::stretch)};
}

int run_anchors(const AnchorsFlags& flags) {
  const Dataset dataset = flags.data.read_sound();
  flags.data.protect(dataset, flags.json.file);
  const Split& split = dataset.splits.front();
  const ModelInfo input = anchor_input(flags.model);
  const std::vector<BoxShape> shapes = box_shapes(split, input.width, input.height, input.resize);
  std::vector<BoxShape> anchors = cluster_anchors(shapes, flags.count, flags.seed);

  // The fit is measured on the numbers as they are printed.
  const double steps = flags.stride == 1 ? 1 : 1e4;
  std::vector<std::array<double, 2>> printed;
  std::vector<std::string> pairs;
  for (BoxShape& anchor : anchors) {
    const auto rounded = [&](double pixels) {
      return std::max(1.0, std::round(pixels / flags.stride * steps)) / steps;
    };
    const auto [width, height] =
        printed.emplace_back(std::array{rounded(anchor.width), rounded(anchor.height)});
    pairs.push_back(fmt::format("{},{}", width, height));
    anchor = {width * flags.stride, height * flags.stride};
  }
  const AnchorFit fit = measure_anchors(shapes, anchors);
  flags.json.print(fmt::format(
      "# {} boxes of the {} split, {} to {}x{}\n"
      "# mean IoU {:.3f}; {:.1f}% of the boxes are covered at IoU 0.5\n"
      "anchors = {}\nnum = {}\n",
      with_commas(std::ssize(shapes)), printable(split.name),
      input.resize == ResizeMode::stretch ? "stretched" : "letterboxed", input.width, input.height,
      fit.mean_iou, 100 * fit.covered, fmt::join(pairs, ",  "), anchors.size()));
  flags.json.write({{"anchors", printed},
                    {"mean_iou", fit.mean_iou},
                    {"covered", fit.covered},
                    {"boxes", shapes.size()},
                    {"width", input.width},
                    {"height", input.height}});
  return kSuccess;
}

}  // namespace

Action anchors_command(CLI::App& command) {
  auto flags = std::make_shared<AnchorsFlags>();
  flags->data.add_to(command, SplitChoice::training);
  command.add_option("-k", flags->count, "How many anchors (9)")
      ->type_name("N")
      ->check(between(1, 256));
  command
      .add_option("--stride", flags->stride,
                  "Give them in cells of N pixels: 32 for YOLOv2's [region]")
      ->type_name("N")
      ->check(between(1, 1024));
  command.add_option("--seed", flags->seed, "The same seed gives the same anchors (0)")
      ->type_name("N");
  flags->model.model.clear();
  flags->model.add_to(command);
  command.get_option("--model")->description("Take the input size and fit from this model");
  command.get_option("--imgsz")->description("The network's input size (the model's, or 416)");
  command.get_option("--resize")->description("stretch or letterbox (the model's, or stretch)");
  for (const char* unused : {"--weights", "--names"})
    command.remove_option(command.get_option(unused));
  flags->json.add_to(command);
  command.footer(R"(Examples:
  oncelook anchors --data data.yaml -k 6 -m yolov4-tiny.cfg
  oncelook anchors --data VOC2007 -k 9 --imgsz 608 --resize letterbox)");
  return [flags] { return run_anchors(*flags); };
}

}  // namespace oncelook::cli
