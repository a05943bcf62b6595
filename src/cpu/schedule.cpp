#include "cpu/schedule.h"

#include <fmt/core.h>

#include <chrono>

#include "cpu/instruction_set.h"
#include "cpu/limits.h"

namespace oncelook::cpu {
namespace {

class CpuExecution final : public Execution {
 public:
  CpuExecution(const Schedule& schedule, size_t bytes, CpuExecution* finished)
      : schedule_(schedule), frame_{schedule.layout} {
    if (finished != nullptr) {
      frame_.buffer = std::move(finished->frame_.buffer);
      frame_.workers = std::move(finished->frame_.workers);
    }
    if (frame_.buffer.size() < bytes) frame_.buffer = Buffer(bytes);
    frame_.demands.resize(schedule.demands);
    for (const ValueId id : schedule.outputs) outputs_.push_back(frame_.view(id));
  }

  float* input() override { return frame_.map(schedule_.input).pixels.data; }
  std::span<const TensorView> outputs() const override { return outputs_; }

  const std::vector<int>* open_cells(int head) const override {
    const int index = schedule_.head_demands[head];
    return index < 0 || frame_.demands[index].all ? nullptr : &frame_.demands[index].cells;
  }

  void run(const RunRequest& request) override {
    frame_.confidence = request.confidence;
    frame_.dense_heads = request.dense_heads;
    if (request.profile != nullptr) return run_timed(request.pool, *request.profile);
    frame_.workers.attach(request.pool);
    for (const Step& step : schedule_.steps) step.run(frame_);
  }

 private:
  void run_timed(ThreadPool& pool, std::vector<StepProfile>& rows) {
    if (limits_.threads != pool.threads()) {
      double weight_bytes = 0;
      for (const Step& step : schedule_.steps) weight_bytes += step.work.bytes;
      limits_ = measure_limits(pool, static_cast<size_t>(weight_bytes));
    }
    frame_.workers.attach(pool, /*timed=*/true);
    for (const Step& step : schedule_.steps) {
      const auto start = std::chrono::steady_clock::now();
      step.run(frame_);
      const std::chrono::duration<double, std::milli> time =
          std::chrono::steady_clock::now() - start;
      rows.push_back(describe(step));
      rows.back().milliseconds = time.count();
      rows.back().imbalance = frame_.workers.take_imbalance();
    }
  }

  StepProfile describe(const Step& step) const {
    const Layout& layout = schedule_.layout;
    StepProfile row{step.layer, step.kernel};
    if (step.reads.empty() || step.writes.empty()) return row;
    row.shape = to_string(layout.type(step.writes[0]).shape);
    if (layout.is_map(step.reads[0]) && layout.is_map(step.writes[0])) {
      const Map out = layout.map(step.writes[0]);
      row.shape = fmt::format("{}x{} {}>{}", out.width, out.height,
                              layout.map(step.reads[0]).channels, out.channels);
    }
    if (step.demand >= 0 && !frame_.demands[step.demand].all) {
      row.kernel = "passing cells only";
      return row;
    }
    double map_bytes = 0;
    for (const ValueIds* ids : {&step.reads, &step.writes}) {
      for (const ValueId id : *ids) map_bytes += static_cast<double>(layout.type(id).bytes());
    }
    row.arithmetic_limit_ms = limits_.arithmetic_ms(step.work);
    row.memory_limit_ms = limits_.memory_ms(step.work.bytes, map_bytes);
    return row;
  }

  const Schedule& schedule_;
  Frame frame_;
  std::vector<TensorView> outputs_;
  Limits limits_;
};

class CpuProgram final : public Program {
 public:
  explicit CpuProgram(Schedule schedule) : schedule_(std::move(schedule)) {
    Layout& layout = schedule_.layout;
    int index = 0;
    layout.use(schedule_.input, index);
    for (const Step& step : schedule_.steps) {
      for (const ValueId id : step.reads) layout.use(id, index);
      for (const ValueId id : step.writes) layout.use(id, index);
      ++index;
    }
    for (const ValueId id : schedule_.outputs) layout.use(id, index);
    bytes_ = layout.plan();
  }

  std::unique_ptr<Execution> start(std::unique_ptr<Execution> finished) const override {
    return std::make_unique<CpuExecution>(schedule_, bytes_,
                                          dynamic_cast<CpuExecution*>(finished.get()));
  }
  std::string instruction_set() const override { return instruction_set_; }

 private:
  Schedule schedule_;
  size_t bytes_ = 0;
  std::string instruction_set_ = current_instruction_set();
};

}  // namespace

TensorView Frame::view(ValueId id) const {
  const Shape& shape = layout.type(id).shape;
  const auto* data = reinterpret_cast<const float*>(layout.address(id, buffer.data()));
  if (!layout.is_map(id)) return {data, shape, row_major_strides(shape)};
  const int64_t stride = map(id).pixels.stride;
  return {data, shape, {0, 1, shape[3] * stride, stride}};
}

std::unique_ptr<Program> make_program(Schedule schedule) {
  return std::make_unique<CpuProgram>(std::move(schedule));
}

}  // namespace oncelook::cpu
