#include "video_flags.h"

#include <fmt/core.h>

#include <limits>

#include "flags.h"

namespace oncelook::cli {
namespace {

// Gives none unless `text` is pairs of numbers between commas.
std::vector<Point> parse_points(const std::string& text) {
  std::vector<float> numbers;
  for (const std::string& word : CLI::detail::split(text, ',')) {
    if (!CLI::detail::lexical_cast(CLI::detail::trim_copy(word), numbers.emplace_back())) return {};
  }
  std::vector<Point> points;
  for (size_t i = 0; numbers.size() % 2 == 0 && i < numbers.size(); i += 2) {
    points.push_back({numbers[i], numbers[i + 1]});
  }
  return points;
}

// Adds a flag that may be repeated, and takes from `least` to `most` points each time.
void add_points_flag(CLI::App& command, const char* name, const char* form, const char* help,
                     size_t least, size_t most, const std::function<void(const Zone&)>& take) {
  const auto parse = [=](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      const Zone points = parse_points(text);
      if (points.size() < least || points.size() > most) {
        throw CLI::ValidationError(name, fmt::format("{} is needed, not '{}'.", form, text));
      }
      const auto is_share = [](Point p) { return p.x >= 0 && p.x <= 1 && p.y >= 0 && p.y <= 1; };
      if (std::ranges::all_of(points, is_share)) {
        throw CLI::ValidationError(name, "coordinates are pixels, not shares of the picture.");
      }
      take(points);
    }
  };
  command.add_option_function<std::vector<std::string>>(name, parse, help)
      ->group("Counting")
      ->type_name(form)
      ->allow_extra_args(false);
}

}  // namespace

void VideoFlags::add_to(CLI::App& command) {
  const auto add_switch = [&command](const char* name, bool& setting, const char* help) {
    return command
        .add_flag_callback(
            name, [&setting] { setting = true; }, help)
        ->group("Video");
  };
  add_switch("--track", options.track, "Give each object an identity and a trail");
  add_switch("--save-mot", save_mot, "Track, and save MOT Challenge text in tracks/");
  add_switch("--show", options.show, "Show the frames in a window; Q or Esc stops");
  command.add_option("--vid-stride", options.stride, "Search every Nth frame (1)")
      ->group("Video")
      ->type_name("N")
      ->check(between(1, 1e6));
  command
      .add_option(
          "--timeout", options.timeout_seconds,
          fmt::format("A stream with no frame for so long is lost ({:g})", options.timeout_seconds))
      ->group("Video")
      ->type_name("SECONDS")
      ->check(between(0.1, 86400));
  command
      .add_option("--reconnect", options.reconnect_seconds,
                  fmt::format("Try a lost stream for so long; inf is for ever ({:g})",
                              options.reconnect_seconds))
      ->group("Video")
      ->type_name("SECONDS")
      ->check(between(0, std::numeric_limits<double>::infinity()));

  add_switch("--count", options.count, "Total the objects by class; in video, each track once")
      ->group("Counting");
  add_points_flag(command, "--line", "X1,Y1,X2,Y2", "Count crossings, by direction", 2, 2,
                  [this](const Zone& ends) {
                    options.regions.lines.push_back({ends[0], ends[1]});
                  });
  add_points_flag(command, "--zone", "X1,Y1,X2,Y2,X3,Y3...", "Count what is in this polygon", 3,
                  std::numeric_limits<size_t>::max(),
                  [this](const Zone& corners) { options.regions.zones.push_back(corners); });
}

void VideoFlags::complete() {
  try {
    options.regions.check();
  } catch (const Error& error) {
    throw CLI::ValidationError(error.what());
  }
  options.track = options.track || save_mot;
  options.count = options.count || !options.regions.lines.empty() || !options.regions.zones.empty();
}

void VideoFlags::refuse_for_pictures() const {
  if (options.track || options.show || !options.regions.lines.empty()) {
    throw CLI::ValidationError(
        "--track, --save-mot, --line and --show need a video, a camera or a stream.");
  }
}

}  // namespace oncelook::cli
