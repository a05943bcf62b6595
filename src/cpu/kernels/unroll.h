#pragma once

// Loops over a tile must unroll, or its arrays stay out of the registers.
#define ONCELOOK_UNROLL _Pragma("GCC unroll 16")
