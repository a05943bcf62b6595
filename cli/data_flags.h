#pragma once

#include <CLI/CLI.hpp>
#include <string>

#include "oncelook/dataset.h"

namespace oncelook::cli {

struct DataFlags {
  std::string path;
  DatasetOptions options;

  /// --data, --split and --images. `otherwise` says what is read without --split.
  void add_to(CLI::App& command, SplitChoice otherwise);

  /// Throws on faults that would change the labels' meaning, and prints the first of the others.
  Dataset read_sound() const;

  /// Refuses a file of results that is the data set's own file, or holds its labels.
  void protect(const Dataset& dataset, const std::string& output) const;
};

}  // namespace oncelook::cli
