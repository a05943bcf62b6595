#include <algorithm>
#include <chrono>
#include <cmath>
#include <fstream>
#include <memory>
#include <numeric>

#include "commands.h"
#include "console.h"
#include "flags.h"
#include "oncelook/picture.h"
#include "oncelook/sources.h"

namespace oncelook::cli {
namespace {

constexpr size_t kLeastTimedRuns = 5;
constexpr size_t kMostProfileRuns = 50;
// Only one picture is in memory at a time, so that the peak is the model's. It runs several times
// in a row, because the threads fall asleep while the next is being decoded.
constexpr size_t kRunsInARow = 4;

struct BenchFlags {
  std::vector<std::string> sources;
  ModelFlags model;
  DetectFlags boxes;
  JsonFlag json;
  int warmup = 3;
  size_t runs = 0;
  double seconds = 2;
  bool profile = false;
};

class Stopwatch {
 public:
  double milliseconds() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

// getrusage() would count the peak of the program that started this one.
double peak_memory_mb() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  double kilobytes = 0;
  status >> kilobytes;
  return kilobytes / 1024;
}

Image gradient_picture(int width, int height) {
  Image image(width, height);
  for (int y = 0; y < height; ++y) {
    uint8_t* pixel = image.row(y);
    for (int x = 0; x < width; ++x) {
      *pixel++ = 255 * x / width;
      *pixel++ = 255 * y / height;
      *pixel++ = 255 * (x + y) / (width + height);
    }
  }
  return image;
}

struct Timings {
  // In rising order.
  std::vector<double> milliseconds;
  size_t objects = 0;

  double quantile(double share) const {
    const double place = share * static_cast<double>(milliseconds.size() - 1);
    return std::lerp(milliseconds[static_cast<size_t>(place)],
                     milliseconds[static_cast<size_t>(std::ceil(place))],
                     place - std::floor(place));
  }
  double per_run(double total) const { return total / static_cast<double>(milliseconds.size()); }
};

// `image` holds the first picture, and is left with the last that was timed.
Timings time_runs(const BenchFlags& flags, const Detector& detector, const DetectOptions& options,
                  std::span<const std::filesystem::path> pictures, Image& image) {
  for (int run = 0; run < flags.warmup; ++run) (void)detector.detect(image, options);
  const size_t in_a_row = flags.runs == 0 || pictures.empty()
                              ? kRunsInARow
                              : std::clamp<size_t>(flags.runs / pictures.size(), 1, kRunsInARow);
  Timings timings;
  const Stopwatch whole;
  const auto wants = [&](size_t run) {
    if (flags.runs > 0) return run < flags.runs;
    return run < kLeastTimedRuns || whole.milliseconds() < 1000 * flags.seconds;
  };
  for (size_t run = 0; wants(run); ++run) {
    if (pictures.size() > 1 && run > 0 && run % in_a_row == 0) {
      image = {};
      image = read_picture(pictures[run / in_a_row % pictures.size()]);
    }
    const Stopwatch one;
    timings.objects += detector.detect(image, options).size();
    timings.milliseconds.push_back(one.milliseconds());
  }
  std::ranges::sort(timings.milliseconds);
  return timings;
}

Json step_to_json(const StepProfile& step) {
  const double limit = std::max(step.arithmetic_limit_ms, step.memory_limit_ms);
  const bool known = limit > 0 && step.milliseconds > 0;
  const char* bound = step.arithmetic_limit_ms >= step.memory_limit_ms ? "arithmetic" : "memory";
  return {{"layer", step.layer},
          {"kernel", step.kernel},
          {"shape", step.shape},
          {"ms", step.milliseconds},
          {"arithmetic_limit_ms", step.arithmetic_limit_ms},
          {"memory_limit_ms", step.memory_limit_ms},
          {"limit", known ? Json(bound) : Json()},
          {"share_of_limit", known ? Json(limit / step.milliseconds) : Json()},
          {"imbalance", step.imbalance}};
}

std::string profile_table(const Json& steps) {
  double total = 0;
  for (const Json& step : steps) total += step["ms"].get<double>();
  std::vector<std::vector<std::string>> rows = {
      {"layer", "kernel", "shape", "ms", "of total", "of limit", "limit", "imbalance"}};
  for (const Json& step : steps) {
    const double time = step["ms"];
    const bool known = !step["limit"].is_null();
    rows.push_back({step["layer"], step["kernel"], step["shape"], fmt::format("{:.3f}", time),
                    fmt::format("{:.1f}%", 100 * time / total),
                    known ? fmt::format("{:.0f}%", 100 * step["share_of_limit"].get<double>()) : "",
                    known ? step["limit"] : "",
                    fmt::format("{:.2f}", step["imbalance"].get<double>())});
  }
  rows.push_back({"total", "", "", fmt::format("{:.3f}", total)});
  return format_table("lllrrrlr", rows) + '\n';
}

std::string bench_summary(const Json& result) {
  const auto number = [&result](const char* key) { return result[key].get<double>(); };
  const auto text = [&result](const char* key) { return result[key].get<std::string>(); };
  const int64_t pictures = result["pictures"];
  return format_table(
      "ll",
      {{"model", fmt::format("{}, {}x{}", text("model"), number("width"), number("height"))},
       {"engine", fmt::format("{}, {}, precision {}", text("instruction_set"),
                              counted(result["threads"], "thread"), text("precision"))},
       {"runs", fmt::format("{} on {}, {:.1f} objects a run", number("runs"),
                            pictures > 0 ? counted(pictures, "picture") : "a gradient",
                            number("objects_per_run"))},
       {"latency", fmt::format("{:.2f} ms from pixels to boxes (least {:.2f}, 90% within {:.2f})",
                               number("latency_ms"), number("min_ms"), number("p90_ms"))},
       {"load", fmt::format("{:.1f} ms, then {:.1f} ms for the first picture", number("load_ms"),
                            number("first_run_ms"))},
       {"peak memory", fmt::format("{:.1f} MB", number("peak_memory_mb"))}});
}

int run_bench(const BenchFlags& flags) {
  const SourceList list = list_pictures(flags.sources);
  for (const Error& error : list.errors) print_error(error.what());
  if (!list.errors.empty()) return kBadInput;

  // A download is no part of the time to load.
  (void)flags.model.path();
  const Stopwatch loading;
  const Detector detector = flags.model.load();
  const double load_ms = loading.milliseconds();
  const ModelInfo& info = detector.info();
  const DetectOptions options = flags.boxes.resolve(info.names);

  Image image = list.pictures.empty() ? gradient_picture(info.width, info.height)
                                      : read_picture(list.pictures.front());
  const Stopwatch first;
  (void)detector.detect(image, options);
  const double first_run_ms = first.milliseconds();
  const Timings timings = time_runs(flags, detector, options, list.pictures, image);
  const std::vector<double>& times = timings.milliseconds;

  Json result = {{"model", flags.model.model},
                 {"width", info.width},
                 {"height", info.height},
                 {"instruction_set", detector.instruction_set()},
                 {"threads", detector.threads()},
                 {"precision", flags.model.options.precision == Precision::fp32 ? "fp32" : "auto"},
                 {"dense_heads", options.dense_heads},
                 {"pictures", list.pictures.size()},
                 {"runs", times.size()},
                 {"objects_per_run", timings.per_run(static_cast<double>(timings.objects))},
                 {"latency_ms", timings.quantile(0.5)},
                 {"min_ms", times.front()},
                 {"mean_ms", timings.per_run(std::reduce(times.begin(), times.end()))},
                 {"p90_ms", timings.quantile(0.9)},
                 {"load_ms", load_ms},
                 {"first_run_ms", first_run_ms},
                 // Before the profile, which takes memory to measure the machine's limits.
                 {"peak_memory_mb", peak_memory_mb()}};
  if (flags.profile) {
    Json& steps = result["profile"] = Json::array();
    const auto runs = static_cast<int>(std::min(times.size(), kMostProfileRuns));
    for (const StepProfile& step : detector.profile(image, options, runs)) {
      steps.push_back(step_to_json(step));
    }
    flags.json.print(profile_table(steps));
  }
  flags.json.print(bench_summary(result));
  flags.json.write(result);
  return kSuccess;
}

}  // namespace

Action bench_command(CLI::App& command) {
  auto flags = std::make_shared<BenchFlags>();
  command
      .add_option("PICTURE", flags->sources,
                  "Pictures, folders or lists (a gradient of the network's size)")
      ->type_name("");
  flags->model.add_to(command);
  constexpr const char* kGroup = "Timing";
  CLI::Option* runs = command.add_option("--runs", flags->runs, "Time this many runs")
                          ->group(kGroup)
                          ->type_name("N")
                          ->check(between(1, 1e8));
  command.add_option("--seconds", flags->seconds, "Or run for this long, and at least 5 times (2)")
      ->group(kGroup)
      ->type_name("S")
      ->check(between(0, 86400))
      ->excludes(runs);
  command.add_option("--warmup", flags->warmup, "Runs before the timing starts (3)")
      ->group(kGroup)
      ->type_name("N")
      ->check(between(0, 1e6));
  command.add_flag("--profile", flags->profile, "Add a row for each step")->group(kGroup);
  flags->boxes.add_to(command);
  flags->model.add_engine_flags_to(command);
  flags->json.add_to(command);
  command.footer(R"(Examples:
  oncelook bench -m net.cfg photos/
  oncelook bench -m yolov8n.onnx --threads 1 --profile
  oncelook bench -m net.cfg --precision fp32 --dense-heads --runs 100 --json -)");
  return [flags, &command] {
    flags->boxes.take_classes_from(command, flags->sources);
    return run_bench(*flags);
  };
}

}  // namespace oncelook::cli
