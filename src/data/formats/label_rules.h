#pragma once

#include <fmt/core.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "oncelook/dataset.h"

// What the readers of all the formats agree on.

namespace oncelook {

/// Collects the findings of one file.
struct FindingLog {
  const std::string& file;
  std::vector<Finding>& findings;

  template <typename... Args>
  void add(Severity severity, int line, fmt::format_string<Args...> message, Args&&... args) const {
    findings.push_back({severity, file, line, fmt::format(message, std::forward<Args>(args)...)});
  }
};

/// The finding that an Error about `file` amounts to.
Finding finding_from(Severity severity, const std::string& file, const Error& error);

/// A finite number that fills all of `text`.
std::optional<double> parse_label_number(std::string_view text);

/// The start of a user's text, short enough for a message.
std::string excerpt(std::string_view text);

/// Rounds away the error of a change of units, so that all formats give the same pixels.
double snap(double pixels);

/// The part of a box that is in its picture, if its size is known.
Region clip_to_picture(const Region& box, const Sample& sample);

/// Reports a box of no size or outside its picture, and marks it so. `what` names it for the user.
void check_extent(Label& label, const Sample& sample, bool has_size, std::string_view what,
                  const FindingLog& log);

/// Takes a sample's size from its picture, or reports why not.
bool measure_picture(Sample& sample, std::vector<Finding>& findings);

/// Calls `read` for each index on all threads, and appends what they report in order.
void read_in_parallel(size_t count, int threads, std::vector<Finding>& findings,
                      FunctionRef<void(size_t index, std::vector<Finding>& findings)> read);

}  // namespace oncelook
