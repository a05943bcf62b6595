#include "console.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>

#include "oncelook/error.h"

namespace oncelook::cli {
namespace {

// UTF-8's continuation bytes take no column.
size_t columns_of(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  for (const unsigned char byte : text) {
    if ((byte < ' ' && byte != '\n' && byte != '\t') || byte == 0x7F) {
      shown += fmt::format("\\x{:02x}", byte);
    } else {
      shown += static_cast<char>(byte);
    }
  }
  return shown;
}

void print_error(std::string_view message) noexcept {
  std::fflush(stdout);
  std::fprintf(stderr, "error: %s\n", printable(message).c_str());
}

void print_note(std::string_view message) {
  std::fflush(stdout);
  std::fprintf(stderr, "note: %s\n", printable(message).c_str());
}

void flush_standard_output() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw Error(ErrorCode::io, "Cannot write to standard output. Is the disk full?");
  }
}

std::string with_commas(int64_t number) {
  std::string digits = std::to_string(number);
  for (auto at = std::ssize(digits) - 3; at > (number < 0 ? 1 : 0); at -= 3) digits.insert(at, ",");
  return digits;
}

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

std::string format_table(std::string_view alignment,
                         const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      widths.at(column) = std::max(widths.at(column), columns_of(row[column]));
    }
  }
  std::string table;
  for (const auto& row : rows) {
    std::string line;
    for (size_t column = 0; column < row.size(); ++column) {
      const std::string padding(widths[column] - columns_of(row[column]), ' ');
      line += (alignment[column] == 'r' ? padding + row[column] : row[column] + padding) + "  ";
    }
    table += line.erase(line.find_last_not_of(' ') + 1) + '\n';
  }
  return printable(table);
}

ProgressBar::ProgressBar(std::string unit)
    : unit_(std::move(unit)), on_terminal_(isatty(STDERR_FILENO) != 0) {}

void ProgressBar::show(int64_t done, int64_t total) {
  using namespace std::chrono_literals;
  const Clock::time_point now = Clock::now();
  if (!on_terminal_ || now - start_ < 500ms || (visible_ && now - drawn_at_ < 100ms)) return;
  const double rate =
      static_cast<double>(done) / std::chrono::duration<double>(now - start_).count();
  std::string line = fmt::format("{} {}", done, unit_);
  if (done > 0 && done <= total) {
    constexpr int64_t kWidth = 24;
    const int64_t filled = kWidth * done / total;
    const int64_t left = std::llround(static_cast<double>(total - done) / rate);
    line = fmt::format("[{}{}] {}/{} {}, {:.1f}/s, {}:{:02} left", std::string(filled, '#'),
                       std::string(kWidth - filled, '-'), done, total, unit_, rate, left / 60,
                       left % 60);
  }
  std::fflush(stdout);
  std::fprintf(stderr, "\r%s\x1b[K", line.c_str());
  drawn_at_ = now;
  visible_ = true;
}

void ProgressBar::clear() {
  if (std::exchange(visible_, false)) std::fputs("\r\x1b[K", stderr);
}

}  // namespace oncelook::cli
