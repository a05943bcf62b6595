#include "onnx_flags.h"

#include "flags.h"

namespace oncelook::cli {

void add_onnx_flags(CLI::App& command, ModelOptions& options) {
  const auto add = [&](const char* name, const char* value, const char* help, const auto& set) {
    return command.add_option_function<std::string>(name, set, help)
        ->group("What an ONNX file may not say")
        ->type_name(value);
  };
  add("--colour,--color", "rgb|bgr", "The colour order of its input",
      [&options](const std::string& word) { options.bgr = word == "bgr"; })
      ->check(one_of({"rgb", "bgr"}));
  add("--white", "1|255", "The value of white in its input", [&options](const std::string& word) {
    options.white = word == "1" ? 1 : 255;
  })->check(one_of({"1", "255"}));
  add("--anchors", "W,H,...", "For undecoded maps: in input pixels, smallest first",
      [&options](std::string list) {
        // People paste them from a .cfg or a .yaml.
        std::ranges::replace_if(
            list, [](char c) { return c == '[' || c == ']' || c == ' '; }, ',');
        for (std::string& word : CLI::detail::split(list, ',')) {
          if (word.empty()) continue;
          const std::string fault = between(0.01, 1e5)(word);
          if (!fault.empty()) throw CLI::ValidationError("--anchors: " + fault);
          options.anchors.push_back(std::stof(word));
        }
      });
  // In the order of OutputLayout.
  const std::vector<std::string> layouts{"xywh-classes", "xywh-objectness-classes",
                                         "xyxy-classes", "xyxy-score-class",
                                         "raw-v2",       "raw-v3",
                                         "raw-v5"};
  add("--layout", "NAME", "What its output holds, when an error asks for this",
      [&options, layouts](const std::string& word) {
        options.layout =
            static_cast<OutputLayout>(std::ranges::find(layouts, word) - layouts.begin());
      })
      ->check(one_of(layouts));
}

}  // namespace oncelook::cli
