#include "data/formats/label_rules.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/text.h"
#include "base/thread_pool.h"
#include "oncelook/picture.h"

namespace oncelook {

Finding finding_from(Severity severity, const std::string& file, const Error& error) {
  std::string_view message = error.what();
  if (message.starts_with(file + ": ")) message.remove_prefix(file.size() + 2);
  return {severity, file, 0, std::string(message)};
}

std::optional<double> parse_label_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(number)) {
    return std::nullopt;
  }
  return number;
}

std::string excerpt(std::string_view text) {
  constexpr size_t kLength = 60;
  return text.size() <= kLength ? std::string(text) : std::string(text.substr(0, kLength)) + "...";
}

double snap(double pixels) {
  return std::round(pixels * 1e4) / 1e4;
}

Region clip_to_picture(const Region& box, const Sample& sample) {
  if (sample.width == 0 || sample.height == 0) return box;
  const auto x = [&](double at) { return std::clamp<double>(at, 0, sample.width); };
  const auto y = [&](double at) { return std::clamp<double>(at, 0, sample.height); };
  return {snap(x(box.left)), snap(y(box.top)), snap(x(box.right()) - x(box.left)),
          snap(y(box.bottom()) - y(box.top))};
}

void check_extent(Label& label, const Sample& sample, bool has_size, std::string_view what,
                  const FindingLog& log) {
  const Region& box = label.box;
  if (!has_size) {
    label.degenerate = true;
    log.add(Severity::fault, label.line, "{} has no size. Give it one, or delete it.", what);
    return;
  }
  if (sample.width == 0 || sample.height == 0) return;
  // Tools differ by a pixel on where a picture starts, and people drag a little past its edge.
  const double slack_x = 1 + 0.01 * sample.width;
  const double slack_y = 1 + 0.01 * sample.height;
  if (box.left >= sample.width || box.top >= sample.height || box.right() <= 0 ||
      box.bottom() <= 0) {
    label.degenerate = true;
    log.add(Severity::fault, label.line,
            "{} lies outside its picture of {}x{}. Was the picture resized or turned?", what,
            sample.width, sample.height);
  } else if (box.left < -slack_x || box.top < -slack_y || box.right() > sample.width + slack_x ||
             box.bottom() > sample.height + slack_y) {
    log.add(Severity::warning, label.line, "{} reaches past the edge of its picture of {}x{}.",
            what, sample.width, sample.height);
  }
}

bool measure_picture(Sample& sample, std::vector<Finding>& findings) {
  try {
    const PictureSize size = read_picture_size(sample.picture);
    sample.width = size.width;
    sample.height = size.height;
    return true;
  } catch (const Error& error) {
    findings.push_back(finding_from(Severity::fatal, sample.picture, error));
    return false;
  }
}

void read_in_parallel(size_t count, int threads, std::vector<Finding>& findings,
                      FunctionRef<void(size_t index, std::vector<Finding>& findings)> read) {
  std::vector<std::vector<Finding>> each(count);
  ThreadPool(threads).run(static_cast<int>(count), [&](int i, int) { read(i, each[i]); });
  for (std::vector<Finding>& some : each) std::ranges::move(some, std::back_inserter(findings));
}

}  // namespace oncelook
