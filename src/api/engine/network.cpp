#include "api/engine/network.h"

#include <algorithm>

#include "base/buffer.h"
#include "base/error.h"
#include "passes/fuse.h"
#include "passes/hoist_upsampling.h"

namespace oncelook {
namespace {

void check_image(ImageView image) {
  constexpr int kMaxSide = 1 << 20;
  if (image.pixels == nullptr || image.width < 1 || image.height < 1 || image.width > kMaxSide ||
      image.height > kMaxSide) {
    fail(ErrorCode::bad_argument,
         "A picture needs pixels, and sides from 1 to {}, but this one is {}x{}{}.", kMaxSide,
         image.width, image.height, image.pixels == nullptr ? " with a null pointer" : "");
  }
  const int row_bytes = image.width * bytes_per_pixel(image.format);
  if (std::abs(image.stride) < row_bytes) {
    fail(ErrorCode::bad_argument,
         "A row of {} pixels needs a stride of at least {} bytes, but the stride is {}. It counts "
         "bytes, not pixels.",
         image.width, row_bytes, image.stride);
  }
}

cpu::Int16Use int16_use(Precision precision, const Model& model) {
  // A network that needs no NMS silences all but one of an object's cells by fine differences
  // between them, and the rounding of int16 moves those scores by as much as 0.03.
  if (precision == Precision::fp32 || model.nms.measure == NmsRule::Measure::none) {
    return cpu::Int16Use::none;
  }
  const bool steep = std::ranges::any_of(model.heads, &Head::has_steep_scores);
  return steep ? cpu::Int16Use::fine_maps : cpu::Int16Use::all;
}

// The recipe with no more border than its framework would give this picture.
InputRecipe fitted_to(InputRecipe recipe, ImageView image) {
  if (recipe.pad_multiple > 0) {
    const Placement placed = place(recipe, image.width, image.height);
    recipe.width = std::min(recipe.width, round_up(placed.width, recipe.pad_multiple));
    recipe.height = std::min(recipe.height, round_up(placed.height, recipe.pad_multiple));
  }
  return recipe;
}

}  // namespace

Network::Network(Model model, Precision precision, ThreadPool& pool)
    : model_(std::move(model)), compiler_(int16_use(precision, model_)) {
  for (const ValueId id : model_.graph.outputs()) {
    output_names_.push_back(model_.graph.value(id).name);
  }
  instruction_set_ = program_for(model_.input, pool).instruction_set();
  if (model_.input.pad_multiple == 0) model_.graph = {};
}

const Program& Network::program_for(const InputRecipe& recipe, ThreadPool& pool) {
  std::unique_ptr<Program>& program = programs_[{recipe.width, recipe.height}];
  if (program == nullptr) {
    std::vector<std::optional<Gate>> gates;
    gates.reserve(model_.heads.size());
    for (const auto& head : model_.heads) gates.push_back(head->gate());
    const bool own_size =
        recipe.width == model_.input.width && recipe.height == model_.input.height;
    const Graph fused =
        own_size ? fuse_convolutions(model_.graph)
                 : fuse_convolutions(at_input_size(model_, recipe.width, recipe.height).graph);
    program = compiler_.compile(hoist_upsampling(fused), gates, pool);
  }
  return *program;
}

Network::Lease Network::load_picture(ImageView image, ThreadPool& pool) {
  check_image(image);
  const InputRecipe recipe = fitted_to(model_.input, image);
  std::unique_lock lock(mutex_);
  const Program& program = program_for(recipe, pool);
  if (idle_.empty()) idle_.push_back(std::make_unique<Workspace>());
  Lease workspace(idle_.back().release(), GiveBack{this});
  idle_.pop_back();
  lock.unlock();

  if (workspace->program != &program) {
    workspace->program = nullptr;
    workspace->execution = program.start(std::move(workspace->execution));
    workspace->program = &program;
  }
  // The picture keeps the scale that it has in the full-sized input.
  workspace->recipe = recipe;
  workspace->placement = place(model_.input, image.width, image.height);
  workspace->placement.crop_border(model_.input.width - recipe.width,
                                   model_.input.height - recipe.height);
  workspace->writer.write(image, recipe, workspace->placement, workspace->execution->input(), pool);
  return workspace;
}

void Network::GiveBack::operator()(Workspace* workspace) const {
  std::unique_ptr<Workspace> owned(workspace);
  const std::lock_guard lock(network->mutex_);
  network->idle_.push_back(std::move(owned));
}

}  // namespace oncelook
