#include <algorithm>
#include <memory>

#include "commands.h"
#include "console.h"
#include "data_flags.h"
#include "flags.h"

namespace oncelook::cli {
namespace {

struct CheckFlags {
  DataFlags data;
  JsonFlag json;
};

const char* kind_of(const Finding& finding) {
  return finding.severity == Severity::warning ? "warning" : "fault";
}

int64_t pictures_without_labels(const Split& split) {
  return std::ranges::count_if(split.samples, [](const Sample& one) { return one.labels.empty(); });
}

std::string counts_table(const Dataset& dataset, const DatasetCheck& check) {
  std::vector<std::vector<std::string>> rows = {{"class"}};
  std::vector<std::string> pictures = {"pictures"};
  std::vector<std::string> empty = {"without labels"};
  for (const Split& split : dataset.splits) {
    rows[0].push_back(split.name);
    pictures.push_back(with_commas(std::ssize(split.samples)));
    empty.push_back(with_commas(pictures_without_labels(split)));
  }
  rows[0].insert(rows[0].end(), {"small", "medium", "large", "crowd or difficult"});
  for (size_t i = 0; i < check.classes.size(); ++i) {
    std::vector<std::string>& row = rows.emplace_back(1, dataset.names[i]);
    for (const int64_t count : check.classes[i].by_split) row.push_back(with_commas(count));
    for (const int64_t count : check.classes[i].by_size) row.push_back(with_commas(count));
    row.push_back(with_commas(check.classes[i].ignored));
  }
  rows.insert(rows.end(), {{}, pictures, empty});
  return format_table("l" + std::string(rows[0].size() - 1, 'r'), rows);
}

Json check_to_json(const Dataset& dataset, const DatasetCheck& check) {
  Json result = {{"format", std::array{"voc", "coco", "yolo"}.at(static_cast<int>(dataset.format))},
                 {"faults", Json::array()},
                 {"warnings", Json::array()},
                 {"splits", Json::array()},
                 {"classes", Json::array()}};
  for (const Finding& one : check.findings) {
    result[kind_of(one) + std::string("s")].push_back({{"file", one.file},
                                                       {"line", one.line},
                                                       {"message", one.message},
                                                       {"fatal", one.severity == Severity::fatal}});
  }
  for (const Split& split : dataset.splits) {
    result["splits"].push_back({{"name", split.name},
                                {"pictures", split.samples.size()},
                                {"without_labels", pictures_without_labels(split)}});
  }
  for (size_t i = 0; i < check.classes.size(); ++i) {
    const ClassCounts& counts = check.classes[i];
    result["classes"].push_back({{"name", dataset.names[i]},
                                 {"by_split", counts.by_split},
                                 {"by_size", counts.by_size},
                                 {"ignored", counts.ignored}});
  }
  return result;
}

int run_check(const CheckFlags& flags) {
  const Dataset dataset = read_dataset(flags.data.path, flags.data.options);
  flags.data.protect(dataset, flags.json.file);
  const DatasetCheck check = check_dataset(dataset);
  flags.json.print(counts_table(dataset, check) + '\n');
  // The faults come last, where they stay on the screen.
  std::vector<Finding> findings = check.findings;
  const auto is_fault = [](const Finding& one) { return one.severity != Severity::warning; };
  std::ranges::stable_sort(findings, {}, is_fault);
  const auto faults = std::ranges::count_if(findings, is_fault);
  for (const Finding& finding : findings) {
    flags.json.print(fmt::format("{}: {}\n", kind_of(finding), printable(finding.text())));
  }
  flags.json.print(fmt::format("{}, {}\n", counted(faults, "fault"),
                               counted(std::ssize(findings) - faults, "warning")));
  if (!flags.json.file.empty()) flags.json.write(check_to_json(dataset, check));
  return faults == 0 ? kSuccess : kBadInput;
}

}  // namespace

Action check_command(CLI::App& command) {
  auto flags = std::make_shared<CheckFlags>();
  flags->data.add_to(command, SplitChoice::every);
  flags->json.add_to(command);
  command.footer(R"(The exit status is 1 if there are faults.

Examples:
  oncelook check --data cells/data.yaml
  oncelook check --data instances.json --images photos/ --json -)");
  return [flags] { return run_check(*flags); };
}

}  // namespace oncelook::cli
