#include <algorithm>
#include <memory>

#include "commands.h"
#include "console.h"
#include "data_flags.h"
#include "flags.h"
#include "oncelook/evaluation.h"
#include "oncelook/results.h"

namespace oncelook::cli {
namespace {

constexpr std::array kMetricNames = {"coco", "voc07", "voc12"};

struct EvalFlags {
  DataFlags data;
  ModelFlags model;
  DetectFlags boxes;
  JsonFlag json;
  std::string detections;
  std::string metric = "coco";
  std::string results;
  std::string report;
  bool conf_is_given = false;
};

void refuse_model_flags(const CLI::App& command) {
  for (const CLI::Option* option : command.parse_order()) {
    const std::string name = option->get_name();
    if (option->get_group() == "Data" || option->get_group() == "Output") continue;
    if (name == "--conf" || name == "--classes" || name == "--threads") continue;
    throw CLI::ValidationError(name + " is for a model, so it cannot go with --detections.");
  }
}

void check_eval_outputs(const EvalFlags& flags, const Dataset& dataset) {
  const std::array outputs = {flags.json.file, flags.results, flags.report};
  for (size_t i = 0; i < outputs.size(); ++i) {
    flags.data.protect(dataset, outputs[i]);
    if (same_destination(outputs[i], flags.detections)) {
      throw CLI::ValidationError(outputs[i] + " is an input, so the results cannot go there.");
    }
    if (same_destination(outputs[i], outputs[(i + 1) % outputs.size()])) {
      throw CLI::ValidationError("--json, --save-results and --report need different files.");
    }
  }
}

/// Label files that were not found would otherwise pass for a score. A COCO file cannot be missed.
void require_some_labels(const Dataset& dataset) {
  const Split& split = dataset.splits.front();
  const auto is_bare = [](const Sample& sample) { return sample.labels.empty(); };
  if (dataset.format == LabelFormat::coco || !std::ranges::all_of(split.samples, is_bare)) return;
  throw Error(
      ErrorCode::bad_data,
      fmt::format(
          "The {} split has no labels to score against. They were looked for in files such as {}.",
          split.name, split.samples.front().label_file));
}

/// --classes leaves the other classes' labels out of the score.
void apply_class_filter(const DetectOptions& options, const std::vector<std::string>& names,
                        Dataset& dataset) {
  std::vector<std::string> kept;
  kept.reserve(options.classes.size());
  for (const int id : options.classes) kept.push_back(names[id]);
  if (!kept.empty()) keep_classes(dataset, kept);
}

Results results_of_model(const EvalFlags& flags, Dataset& dataset) {
  const Detector detector = flags.model.load();
  const std::vector<std::string>& names = detector.info().names;
  const DetectOptions options = flags.boxes.resolve(names);
  apply_class_filter(options, names, dataset);
  const Split& split = dataset.splits.front();
  ProgressBar bar("pictures");
  return predict(detector, split, match_classes(names, dataset), options, [&](size_t done) {
    bar.show(static_cast<int64_t>(done), std::ssize(split.samples));
  });
}

Results results_of_file(const EvalFlags& flags, Dataset& dataset) {
  apply_class_filter(flags.boxes.resolve(dataset.names), dataset.names, dataset);
  Results results =
      read_results(flags.detections, dataset, dataset.splits.front(), flags.model.options.threads);
  std::erase_if(results.predictions, [&](const Prediction& one) {
    return flags.conf_is_given && static_cast<float>(one.score) <= flags.boxes.options.confidence;
  });
  return results;
}

void print_failures(const std::vector<Finding>& failures, const Split& split) {
  constexpr size_t kMostShown = 20;
  for (const Finding& failure : std::span(failures).first(std::min(failures.size(), kMostShown))) {
    print_error(failure.text());
  }
  if (failures.size() == split.samples.size()) {
    throw Error(
        ErrorCode::bad_data,
        "No picture could be used. If they are elsewhere, give their folder with --images.");
  }
  if (failures.empty()) return;
  print_error(fmt::format("{} failed. The figures count every label there as missed.",
                          counted(std::ssize(failures), "picture")));
}

std::string scores_text(const Dataset& dataset, const Evaluation& scores, const EvalFlags& flags) {
  std::vector<std::vector<std::string>> classes = {
      {"class", "labels", "AP", "AP50", "precision", "recall"}};
  int64_t labels = 0;
  for (size_t i = 0; i < scores.classes.size(); ++i) {
    const ClassScore& one = scores.classes[i];
    labels += one.labels;
    classes.push_back({dataset.names[i], with_commas(one.labels), figure_text(one.ap),
                       figure_text(one.ap50), figure_text(one.precision), figure_text(one.recall)});
  }
  classes.push_back({"all", with_commas(labels), figure_text(scores.map), figure_text(scores.map50),
                     figure_text(scores.precision), figure_text(scores.recall)});
  std::vector<std::vector<std::string>> figures(4);
  for (size_t i = 0; i < scores.coco.size(); ++i) {
    figures[i / 3].insert(figures[i / 3].end(),
                          {kCocoFigures[i], figure_text(scores.coco[i]) + "  "});
  }
  figures.push_back({"VOC07", figure_text(scores.voc07), "VOC12", figure_text(scores.voc12)});
  const Split& split = dataset.splits.front();
  return fmt::format(
      "{}\n{}\nBest F1 {} at --conf {}, where precision and recall are taken.\n"
      "mAP {} ({}), mAP50 {}, on {} of the {} split.\n",
      format_table("lrrrrr", classes), format_table("llllll", figures), figure_text(scores.f1),
      figure_text(scores.best_confidence), figure_text(scores.map), flags.metric,
      figure_text(scores.map50), counted(std::ssize(split.samples), "picture"),
      printable(split.name));
}

Json scores_to_json(const Dataset& dataset, const Evaluation& scores, const EvalFlags& flags) {
  const auto figure = [](double value) { return value == kNotApplicable ? Json() : Json(value); };
  Json classes = Json::array();
  for (size_t i = 0; i < scores.classes.size(); ++i) {
    const ClassScore& one = scores.classes[i];
    classes.push_back({{"name", dataset.names[i]},
                       {"labels", one.labels},
                       {"detections", one.detections},
                       {"ap", figure(one.ap)},
                       {"ap50", figure(one.ap50)},
                       {"precision", figure(one.precision)},
                       {"recall", figure(one.recall)}});
  }
  return {{"metric", flags.metric},
          {"map", scores.map},
          {"map50", scores.map50},
          {"coco", scores.coco},
          {"voc07", scores.voc07},
          {"voc12", scores.voc12},
          {"best_confidence", scores.best_confidence},
          {"f1", scores.f1},
          {"precision", scores.precision},
          {"recall", scores.recall},
          {"split", dataset.splits.front().name},
          {"pictures", dataset.splits.front().samples.size()},
          {"classes", classes}};
}

int run_eval(EvalFlags& flags) {
  const int threads = flags.data.options.threads = flags.model.options.threads;
  Dataset dataset = flags.data.read_sound();
  check_eval_outputs(flags, dataset);
  require_some_labels(dataset);
  const Results results =
      flags.detections.empty() ? results_of_model(flags, dataset) : results_of_file(flags, dataset);
  const Split& split = dataset.splits.front();
  for (const std::string& note : results.notes) print_note(note);
  print_failures(results.failures, split);

  const auto metric =
      static_cast<Metric>(std::ranges::find(kMetricNames, flags.metric) - kMetricNames.begin());
  const Evaluation scores =
      evaluate(split, static_cast<int>(dataset.names.size()), results.predictions, metric, threads);
  flags.json.print(scores_text(dataset, scores, flags));
  if (scores.crowded_pictures > 0 && metric == Metric::coco) {
    print_note(fmt::format(
        "COCO's protocol looks at 100 detections of a class in a picture, and {} more such "
        "labels. --metric voc12 has no cap.",
        counted(scores.crowded_pictures, "picture") +
            (scores.crowded_pictures == 1 ? " has" : " have")));
  }
  flags.json.write(scores_to_json(dataset, scores, flags));
  if (!flags.results.empty())
    save_file(flags.results, results_json(results.predictions, dataset, split));
  if (!flags.report.empty()) {
    const std::filesystem::path scored =
        flags.detections.empty() ? flags.model.model : flags.detections;
    const std::filesystem::path data = std::filesystem::canonical(flags.data.path);
    const std::string title =
        fmt::format("{} on {}", scored.filename().string(), data.filename().string());
    save_file(flags.report, evaluation_report(title, dataset, split, results.predictions, scores));
  }
  return results.failures.empty() ? kSuccess : kBadInput;
}

}  // namespace

Action eval_command(CLI::App& command) {
  auto flags = std::make_shared<EvalFlags>();
  flags->data.add_to(command, SplitChoice::scoring);
  command
      .add_option("--detections", flags->detections,
                  "Score this COCO results file instead of a model")
      ->group("Data")
      ->type_name("FILE");
  command
      .add_option("--metric", flags->metric, "The protocol behind mAP and each class's AP (coco)")
      ->group("Data")
      ->type_name("coco|voc07|voc12")
      ->check(one_of({kMetricNames.begin(), kMetricNames.end()}));
  flags->model.add_to(command);
  flags->boxes.options.confidence = 0.001F;
  flags->boxes.add_to(command);
  flags->boxes.add_tile_flags_to(command);
  flags->json.add_to(command);
  command.add_option("--save-results", flags->results, "Write the detections as COCO results JSON")
      ->group("Output")
      ->type_name("FILE")
      ->check(not_an_input_kind());
  command
      .add_option("--report", flags->report,
                  "Write a page of curves, confusions and the worst pictures")
      ->group("Output")
      ->type_name("FILE.html")
      ->check(not_an_input_kind());
  flags->model.add_engine_flags_to(command);
  command.footer(R"(Examples:
  oncelook eval -m best.cfg --data cells/data.yaml --report report.html
  oncelook eval -m yolov8n.onnx --data instances_val2017.json --multi-label --save-results boxes.json
  oncelook eval --detections boxes.json --data VOC2007 --split test --metric voc07)");
  return [flags, &command] {
    if (!flags->detections.empty()) refuse_model_flags(command);
    flags->conf_is_given = command.count("--conf") > 0;
    return run_eval(*flags);
  };
}

}  // namespace oncelook::cli
