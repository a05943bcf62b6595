#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "commands.h"
#include "console.h"
#include "flags.h"
#include "oncelook/explain.h"
#include "oncelook/results.h"

namespace oncelook::cli {
namespace {

constexpr size_t kMostNamesShown = 100;

struct InfoFlags {
  ModelFlags model;
  JsonFlag json;
  std::string diagram;
};

std::string layer_table(const ModelInfo& info) {
  std::vector<std::vector<std::string>> rows = {
      {"#", "layer", "kind", "detail", "from", "output", "parameters", "MFLOPs"}};
  bool named = false;
  for (int index = 0; index < std::ssize(info.layers); ++index) {
    const LayerInfo& layer = info.layers[index];
    std::vector<std::string> inputs;
    for (const int input : layer.inputs) {
      inputs.push_back(input < 0 ? "picture" : std::to_string(input));
    }
    // Most layers follow the row before, and saying so would hide those that do not.
    if (layer.inputs == std::vector{index - 1}) inputs.clear();
    named = named || layer.name != std::to_string(index);
    rows.push_back({std::to_string(index), layer.name, layer.kind, layer.detail,
                    fmt::format("{}", fmt::join(inputs, ", ")),
                    fmt::format("{}", fmt::join(layer.output_shape, "x")),
                    layer.parameters > 0 ? with_commas(layer.parameters) : "",
                    layer.flops > 0 ? fmt::format("{:.1f}", layer.flops / 1e6) : ""});
  }
  if (named) return format_table("rllllrrr", rows);
  for (auto& row : rows) row.erase(row.begin() + 1);
  return format_table("rlllrrr", rows);
}

std::string totals_table(const ModelInfo& info) {
  std::vector<std::vector<std::string>> rows = {{"format", info.format}, {"input", info.recipe}};
  for (const std::string& head : info.heads) rows.push_back({"head", head});
  const auto shown = std::span(info.names).first(std::min(info.names.size(), kMostNamesShown));
  rows.push_back({"NMS", info.nms});
  rows.push_back(
      {"classes", fmt::format("{}: {}{}", info.names.size(), fmt::join(shown, ", "),
                              shown.size() < info.names.size() ? ", ... (--json has all)" : "")});
  rows.push_back({"layers", std::to_string(info.layers.size())});
  rows.push_back({"parameters", fmt::format("{} ({} trainable)", with_commas(info.parameters),
                                            with_commas(info.trainable_parameters))});
  rows.push_back({"GFLOPs", fmt::format("{:.2f}", info.flops / 1e9)});
  return format_table("ll", rows);
}

Json info_to_json(const ModelInfo& info) {
  Json layers = Json::array();
  for (const LayerInfo& layer : info.layers) {
    layers.push_back({{"name", layer.name},
                      {"kind", layer.kind},
                      {"detail", layer.detail},
                      {"inputs", layer.inputs},
                      {"output_shape", layer.output_shape},
                      {"parameters", layer.parameters},
                      {"flops", layer.flops}});
  }
  return {{"format", info.format},
          {"width", info.width},
          {"height", info.height},
          {"channels", info.channels},
          {"resize", info.resize == ResizeMode::stretch ? "stretch" : "letterbox"},
          {"recipe", info.recipe},
          {"heads", info.heads},
          {"nms", info.nms},
          {"parameters", info.parameters},
          {"trainable_parameters", info.trainable_parameters},
          {"gflops", info.flops / 1e9},
          {"assumptions", info.assumptions},
          {"names", info.names},
          {"layers", layers}};
}

int run_info(const InfoFlags& flags) {
  const ModelInfo info = flags.model.describe();
  if (flags.json.file != "-") flags.json.print(layer_table(info) + '\n' + totals_table(info));
  flags.json.write(info_to_json(info));
  if (!flags.diagram.empty()) save_file(flags.diagram, network_diagram(info));
  return kSuccess;
}

}  // namespace

Action info_command(CLI::App& command) {
  auto flags = std::make_shared<InfoFlags>();
  flags->model.add_to(command);
  command.add_option("MODEL", flags->model.model, "The same as -m")
      ->type_name("")
      ->excludes("--model");
  flags->json.add_to(command);
  command.add_option("--diagram", flags->diagram, "Draw the network, with Graphviz")
      ->group("Output")
      ->type_name("FILE.svg")
      ->check(not_an_input_kind());
  command.footer(R"(Examples:
  oncelook info -m yolov3.cfg
  oncelook info -m yolov8n.onnx --imgsz 640x384 --json -)");
  return [flags] { return run_info(*flags); };
}

}  // namespace oncelook::cli
