#pragma once

#include <string>

namespace oncelook::cpu {

/// Keeps the kernels at or below the instruction set that ONCELOOK_ISA names, if it is set.
/// Throws Error if the name is unknown.
void apply_instruction_set_limit();

/// The one that the kernels use, for example "AVX2".
std::string current_instruction_set();

}  // namespace oncelook::cpu
