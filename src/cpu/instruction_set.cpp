#include "cpu/instruction_set.h"

#include <hwy/targets.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <mutex>
#include <string_view>

#include "base/error.h"
#include "base/text.h"
#include "cpu/kernels/product.h"

namespace oncelook::cpu {
namespace {

struct InstructionSet {
  std::string_view key;
  std::string_view name;
  int64_t target;
};

// Best first, as Highway numbers them.
constexpr std::array<InstructionSet, 6> kInstructionSets = {{
    {"avx512vnni", "AVX-512 VNNI", HWY_AVX3_DL},
    {"avx512", "AVX-512", HWY_AVX3},
    {"avx2", "AVX2", HWY_AVX2},
    {"sse4", "SSE4", HWY_SSE4},
    {"neon", "NEON", HWY_NEON},
    {"portable", "portable", HWY_EMU128},
}};

}  // namespace

void apply_instruction_set_limit() {
  const char* wanted = std::getenv("ONCELOOK_ISA");
  if (wanted == nullptr || *wanted == '\0') return;
  const auto* limit = std::ranges::find(kInstructionSets, to_lower(wanted), &InstructionSet::key);
  if (limit == kInstructionSets.end()) {
    fail(ErrorCode::bad_argument,
         "ONCELOOK_ISA must be avx512vnni, avx512, avx2, sse4, neon or portable, not \"{}\".",
         wanted);
  }
  static std::once_flag once;
  std::call_once(once, [limit] { hwy::DisableTargets(limit->target - 1); });
}

std::string current_instruction_set() {
  const int64_t target = product_kernels().target;
  const auto* found = std::ranges::find(kInstructionSets, target, &InstructionSet::target);
  if (found != kInstructionSets.end()) return std::string(found->name);
  return target == HWY_SCALAR ? "portable" : hwy::TargetName(target);
}

}  // namespace oncelook::cpu
