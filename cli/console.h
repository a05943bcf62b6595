#pragma once

#include <fmt/core.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace oncelook::cli {

/// `text` with its control characters spelled out, so that a file's name cannot steer a terminal.
std::string printable(std::string_view text);

/// These write one line to standard error.
void print_error(std::string_view message) noexcept;
void print_note(std::string_view message);

/// Throws Error if standard output could not be written.
void flush_standard_output();

/// For example "62,001,757".
std::string with_commas(int64_t number);

/// For example "1 picture" and "2 pictures".
std::string counted(int64_t count, std::string_view noun);

/// Rows in aligned columns, the heading first. `alignment` has an 'l' or an 'r' for each column.
std::string format_table(std::string_view alignment,
                         const std::vector<std::vector<std::string>>& rows);

/// A line on standard error that shows how far a long job is. It appears only on a terminal.
class ProgressBar {
 public:
  /// `unit` follows the counts, as in "12/200 pictures".
  explicit ProgressBar(std::string unit);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  /// `total` is 0 if it is unknown.
  void show(int64_t done, int64_t total);
  /// Call this before printing anything else. The next show() brings the bar back.
  void clear();

 private:
  using Clock = std::chrono::steady_clock;

  std::string unit_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point drawn_at_ = start_;
  bool on_terminal_;
  bool visible_ = false;
};

}  // namespace oncelook::cli
