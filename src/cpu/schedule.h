#pragma once

#include <memory>
#include <vector>

#include "cpu/step.h"
#include "cpu/weight_store.h"
#include "runtime/program.h"

namespace oncelook::cpu {

/// A graph as steps in running order.
struct Schedule {
  Layout layout;
  std::vector<Step> steps;
  ValueId input = kAbsent;
  ValueIds outputs;
  int demands = 0;
  /// For each head, the index of the demand that lists its open cells, or -1.
  std::vector<int> head_demands;
  /// Keeps alive what the steps point to.
  std::shared_ptr<const WeightStore> store;
};

/// Plans the schedule's memory.
std::unique_ptr<Program> make_program(Schedule schedule);

}  // namespace oncelook::cpu
