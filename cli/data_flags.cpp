#include "data_flags.h"

#include "console.h"

namespace oncelook::cli {

void DataFlags::add_to(CLI::App& command, SplitChoice otherwise) {
  options.otherwise = otherwise;
  command
      .add_option("--data", path,
                  "A data.yaml, a Darknet .data, a COCO JSON, or a VOC or YOLO folder")
      ->group("Data")
      ->type_name("PATH")
      ->required();
  constexpr std::array kDefaults = {"every split", "train", "val, or else test"};
  command
      .add_option("--split", options.split,
                  fmt::format("The split to read ({})", kDefaults.at(static_cast<int>(otherwise))))
      ->group("Data")
      ->type_name("NAME");
  command
      .add_option_function<std::string>(
          "--images", [this](const std::string& folder) { options.images = folder; },
          "The pictures' folder, if it is not in a usual place")
      ->group("Data")
      ->type_name("DIR");
}

Dataset DataFlags::read_sound() const {
  constexpr int kMostShown = 5;
  Dataset dataset = read_dataset(path, options);
  require_sound_labels(dataset);
  int64_t shown = 0;
  for (const Finding& finding : dataset.findings) {
    if (finding.severity != Severity::fault || shown == kMostShown) continue;
    print_note(finding.text());
    ++shown;
  }
  if (shown < std::ssize(dataset.findings)) {
    print_note(fmt::format(
        "`oncelook check` has {} on these labels.",
        counted(std::ssize(dataset.findings) - shown, shown > 0 ? "more remark" : "remark")));
  }
  return dataset;
}

void DataFlags::protect(const Dataset& dataset, const std::string& output) const {
  std::error_code absent;
  if (!std::filesystem::exists(output, absent)) return;
  bool is_input = std::filesystem::equivalent(path, output, absent);
  for (const Split& split : dataset.splits) {
    for (const Sample& sample : split.samples) {
      is_input = is_input || std::filesystem::equivalent(sample.label_file, output, absent);
    }
  }
  if (is_input)
    throw CLI::ValidationError(output + " is an input, so the results cannot go there.");
}

}  // namespace oncelook::cli
