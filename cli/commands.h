#pragma once

#include <CLI/CLI.hpp>
#include <functional>

namespace oncelook::cli {

/// Runs a command once its flags are parsed, and returns the exit status. An Error that escapes is
/// printed and gives kBadInput. A CLI::ValidationError gives kBadUsage.
using Action = std::function<int()>;

inline constexpr int kSuccess = 0;
inline constexpr int kBadInput = 1;
inline constexpr int kBadUsage = 2;

// A command is one file. Its function declares the flags; main.cpp lists it by name.
Action detect_command(CLI::App& command);
Action bench_command(CLI::App& command);
Action info_command(CLI::App& command);
Action export_command(CLI::App& command);
Action check_command(CLI::App& command);
Action convert_command(CLI::App& command);
Action anchors_command(CLI::App& command);
Action eval_command(CLI::App& command);
Action models_command(CLI::App& command);

}  // namespace oncelook::cli
