#include "oncelook/detector.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "api/engine/describe.h"
#include "api/engine/network.h"
#include "api/engine/tiled.h"
#include "base/error.h"
#include "formats/read_model.h"
#include "heads/cells.h"

namespace oncelook {
namespace {

void check_options(const DetectOptions& options, size_t classes) {
  const auto check_share = [](const char* what, float value) {
    if (!(value >= 0 && value <= 1)) {
      fail(ErrorCode::bad_argument, "The {} threshold must be from 0 to 1, not {}.", what, value);
    }
  };
  check_share("confidence", options.confidence);
  check_share("IoU", options.iou.value_or(0));
  if (options.max_detections < 1) {
    fail(ErrorCode::bad_argument, "The most detections must be 1 or more, not {}.",
         options.max_detections);
  }
  for (const int id : options.classes) {
    if (id < 0 || static_cast<size_t>(id) >= classes) {
      fail(ErrorCode::bad_argument, "The model's classes are 0 to {}, so it has no class {}.",
           classes - 1, id);
    }
  }
}

// Adds a row for the time since the last one, if there is a profile.
class Stopwatch {
 public:
  explicit Stopwatch(std::vector<StepProfile>* rows) : rows_(rows) {}

  void restart() { start_ = std::chrono::steady_clock::now(); }
  void lap(const char* layer, const char* kernel) {
    if (rows_ == nullptr) return;
    const std::chrono::duration<double, std::milli> time =
        std::chrono::steady_clock::now() - start_;
    rows_->push_back({.layer = layer, .kernel = kernel, .milliseconds = time.count()});
    restart();
  }

 private:
  std::vector<StepProfile>* rows_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// Suppression sees the boxes whole, as the frameworks' does, so clipping comes last.
Detections select_boxes(Detections& boxes, const Placement& placement, ImageView image,
                        NmsRule rule, const DetectOptions& options) {
  for (Detection& found : boxes) found.box = placement.to_picture(found.box);
  std::erase_if(boxes, [&](const Detection& found) {
    return !std::isfinite(found.box.area()) ||
           (!options.classes.empty() && std::ranges::count(options.classes, found.class_id) == 0);
  });
  if (options.nms) {
    rule.threshold = options.iou.value_or(rule.threshold);
    suppress(boxes,
             {rule, options.agnostic_nms, options.max_detections, image.width, image.height});
  } else {
    std::ranges::stable_sort(boxes, std::greater(), &Detection::confidence);
  }
  Detections kept = boxes;
  for (Detection& found : kept) {
    Box& box = found.box;
    for (float* x : {&box.x1, &box.x2}) *x = std::clamp(*x, 0.0F, static_cast<float>(image.width));
    for (float* y : {&box.y1, &box.y2}) *y = std::clamp(*y, 0.0F, static_cast<float>(image.height));
  }
  return kept;
}

}  // namespace

struct Detector::Impl {
  Impl(Model model, const LoadOptions& options)
      : info(describe(model)),
        pool(options.threads),
        network(std::move(model), options.precision, pool) {}

  // Every output in full.
  Network::Lease run_dense(ImageView image) const {
    Network::Lease workspace = network.load_picture(image, pool);
    workspace->execution->run({pool});
    return workspace;
  }

  Detections detect(ImageView image, const DetectOptions& options,
                    std::vector<StepProfile>* profile) const {
    check_options(options, info.names.size());
    const Model& model = network.model();
    ThreadPool& threads = options.single_thread ? ThreadPool::serial() : pool;
    Stopwatch watch(profile);
    const Network::Lease workspace = network.load_picture(image, threads);
    watch.lap("picture", "resample");

    Execution& execution = *workspace->execution;
    execution.run({threads, options.confidence, options.dense_heads, profile});

    watch.restart();
    DecodeRequest request{options.confidence, options.multi_label.value_or(model.nms.multi_label),
                          workspace->recipe.width, workspace->recipe.height};
    workspace->candidates.clear();
    for (int head = 0; head < std::ssize(model.heads); ++head) {
      request.cells = execution.open_cells(head);
      model.heads[head]->decode(execution.outputs(), request, workspace->candidates);
    }
    watch.lap("heads", "decode");
    Detections found =
        select_boxes(workspace->candidates, workspace->placement, image, model.nms, options);
    watch.lap("boxes", "NMS");
    return found;
  }

  ModelInfo info;
  // Both are safe to share between threads.
  mutable ThreadPool pool;
  mutable Network network;
};

Detector::Detector(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

Detector Detector::load(const std::filesystem::path& model, const LoadOptions& options) {
  return Detector(
      std::make_shared<Impl>(read_model(model, options.model, WeightsNeed::required), options));
}

Detections Detector::detect(ImageView image, const DetectOptions& options) const {
  if (options.tile != 0) return detect_in_tiles(*this, impl_->pool, image, options);
  return impl_->detect(image, options, nullptr);
}

std::vector<RawTensor> Detector::raw_outputs(ImageView image) const {
  const Network::Lease workspace = impl_->run_dense(image);
  std::vector<RawTensor> tensors;
  for (const TensorView& view : workspace->execution->outputs()) {
    const Tensor tensor = view.to_tensor();
    const std::span<const float> values = tensor.values<float>();
    tensors.push_back({impl_->network.output_names()[tensors.size()],
                       view.shape,
                       {values.begin(), values.end()}});
  }
  return tensors;
}

std::vector<HeadGrid> Detector::grids(ImageView image) const {
  const Network::Lease workspace = impl_->run_dense(image);
  std::vector<HeadGrid> grids;
  for (const auto& head : impl_->network.model().heads) {
    std::optional<HeadGrid> grid = read_cells(*head, workspace->execution->outputs(),
                                              workspace->recipe.width, workspace->recipe.height);
    if (!grid) {
      fail(ErrorCode::unsupported,
           "A grid needs a head whose cells are known, but this model's decoding runs as written. "
           "Export it without NMS.");
    }
    grid->extent = workspace->placement.to_picture(grid->extent);
    grids.push_back(std::move(*grid));
  }
  return grids;
}

std::vector<StepProfile> Detector::profile(ImageView image, const DetectOptions& options,
                                           int runs) const {
  if (runs < 1) fail(ErrorCode::bad_argument, "A profile needs 1 or more runs, not {}.", runs);
  std::vector<std::vector<StepProfile>> all(runs);
  for (std::vector<StepProfile>& rows : all) impl_->detect(image, options, &rows);
  std::vector<StepProfile> medians = all.back();
  std::vector<double> values(runs);
  for (size_t step = 0; step < medians.size(); ++step) {
    for (double StepProfile::*field : {&StepProfile::milliseconds, &StepProfile::imbalance}) {
      std::ranges::transform(all, values.begin(),
                             [&](const auto& rows) { return rows[step].*field; });
      std::ranges::nth_element(values, values.begin() + runs / 2);
      medians[step].*field = values[runs / 2];
    }
  }
  return medians;
}

const ModelInfo& Detector::info() const {
  return impl_->info;
}

int Detector::threads() const {
  return impl_->pool.threads();
}

std::string Detector::instruction_set() const {
  return impl_->network.instruction_set();
}

}  // namespace oncelook
