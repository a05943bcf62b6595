#pragma once

#include <CLI/CLI.hpp>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "oncelook/detector.h"
#include "oncelook/named_models.h"

// Flags that several commands share. The parser writes into these objects, so a command keeps them
// behind a shared_ptr that its Action holds.
namespace oncelook::cli {

/// Accepts a number from `least` to `most`, and says so otherwise.
CLI::Validator between(double least, double most);

/// Accepts exactly these words.
CLI::Validator one_of(const std::vector<std::string>& words);

/// Whether the name ends as a model's file does.
bool has_model_extension(const std::string& file);

/// Refuses a picture's or a model's name for a file of results: `--json *.jpg` must lose nothing.
CLI::Validator not_an_input_kind();

/// Whether two names mean one file, which need not exist yet. An empty name means none.
bool same_destination(const std::string& a, const std::string& b);

/// Shows a download's address and progress on standard error.
DownloadProgress download_display();

/// Prints what a model's files did not say.
void print_assumptions(const ModelInfo& info);

struct ModelFlags {
  std::string model{kDefaultModel};
  LoadOptions options;

  /// -m, --weights, --names, --imgsz, --resize, and the flags for what an ONNX file may not say.
  void add_to(CLI::App& command);
  /// --precision, --threads and --device, for the commands that run the model.
  void add_engine_flags_to(CLI::App& command);

  /// The model's file. A named model is downloaded first if need be.
  std::filesystem::path path() const;
  /// These two print the assumptions.
  ModelInfo describe() const;
  Detector load() const;

 private:
  std::string device_;
};

struct DetectFlags {
  /// Set the command's own defaults here before add_to().
  DetectOptions options;

  /// --conf, --iou, --classes, --agnostic-nms, --multi-label, --max-det and --dense-heads.
  void add_to(CLI::App& command);
  /// --tile and --tile-overlap.
  void add_tile_flags_to(CLI::App& command);
  /// After `--classes cat dog`, the parser takes "dog" for one of the command's `arguments`.
  /// This moves such words back, up to the first that looks like a path.
  void take_classes_from(const CLI::App& command, std::vector<std::string>& arguments);
  /// The options, with --classes looked up in the model's `names`.
  DetectOptions resolve(const std::vector<std::string>& names) const;

 private:
  std::vector<std::string> classes_;
};

using Json = nlohmann::ordered_json;

/// --json, for a command that writes one object.
struct JsonFlag {
  std::string file;

  void add_to(CLI::App& command);
  /// Prints text for people: on standard output, or on standard error if the JSON takes that.
  void print(std::string_view text) const;
  /// Does nothing if the flag was not given.
  void write(const Json& object) const;
};

}  // namespace oncelook::cli
