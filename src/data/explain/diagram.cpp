#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "base/error.h"
#include "base/text.h"
#include "data/explain/markup.h"
#include "oncelook/explain.h"

namespace oncelook {
namespace {

// dot's time grows much faster than the graph.
constexpr size_t kMostDiagramLayers = 2000;

/// Graphviz reads a backslash as the start of a name to put in, even in an HTML-like label.
std::string label_text(std::string_view text) {
  std::string label;
  for (const char c : escape_markup(shorten(text, 60))) label.append(c == '\\' ? 2 : 1, c);
  return label.empty() ? " " : label;
}

std::string_view layer_colour(const LayerInfo& layer, bool is_output) {
  if (is_output) return "#ffd9b8";
  if (layer.parameters > 0) return "#d6e8fb";
  return layer.inputs.size() > 1 ? "#d5f0dc" : "#eceef1";
}

std::string dot_node(std::string_view id, std::string_view number, std::string_view kind,
                     std::string_view detail, std::string_view shape, std::string_view colour,
                     std::string_view tip) {
  return fmt::format(
      R"({} [fillcolor="{}" tooltip="{}" label=<<table border="0" cellpadding="0" cellspacing="0"><tr>)"
      R"(<td width="26" align="left"><font color="#5b6675">{}</font></td><td width="186" align="left">{}</td>)"
      R"(<td width="90" align="right"><font color="#1f4f90">{}</font></td></tr></table>>])"
      "\n",
      id, colour, label_text(tip), label_text(number),
      label_text(fmt::format("{}  {}", kind, detail)), shape);
}

/// For each layer, the one that reads it on the longest way to an output. -1 for an output.
std::vector<int> main_readers(std::span<const LayerInfo> layers) {
  std::vector<int> readers(layers.size(), -1);
  std::vector<int> steps_left(layers.size());
  for (auto i = static_cast<int>(layers.size()) - 1; i >= 0; --i) {
    for (const int input : layers[i].inputs) {
      if (input < 0 || steps_left.at(input) > steps_left[i] + 1) continue;
      steps_left[input] = steps_left[i] + 1;
      readers[input] = i;
    }
  }
  return readers;
}

std::string dot_source(const ModelInfo& model) {
  std::string dot = fmt::format(
      R"(digraph network {{ graph [ranksep=0.16 nodesep=0.3 pad=0.2 labelloc=t labeljust=l fontname=Helvetica fontsize=14 )"
      R"(label="{} layers, {:.2f} M parameters, {:.2f} GFLOPs\lShapes are channels × height × width\l \l"])"
      "\n"
      R"(node [shape=box style="rounded,filled" color="#aab3bf" fontname=Helvetica fontsize=12 height=0.28 margin="0.1,0.03"])"
      "\n"
      R"(edge [color="#5b6675" arrowsize=0.55])"
      "\n",
      model.layers.size(), static_cast<double>(model.parameters) / 1e6, model.flops / 1e9);
  dot += dot_node("picture", "", "picture", "",
                  fmt::format("{}×{}×{}", model.channels, model.height, model.width), "#ffffff",
                  model.recipe);
  const std::vector<int> readers = main_readers(model.layers);
  for (int i = 0; i < std::ssize(model.layers); ++i) {
    const LayerInfo& layer = model.layers[i];
    dot += dot_node(fmt::format("layer{}", i), std::to_string(i), layer.kind, layer.detail,
                    fmt::format("{}", fmt::join(layer.output_shape, "×")),
                    layer_colour(layer, readers[i] < 0), layer.name);
    for (const int input : layer.inputs) {
      // Heavy edges keep the main path straight, with the branches and skips around it.
      const bool main =
          input < 0 || (readers[input] == i && input == std::ranges::max(layer.inputs));
      dot +=
          fmt::format("{} -> layer{} [{}]\n", input < 0 ? "picture" : fmt::format("layer{}", input),
                      i, main ? "weight=100" : R"(color="#2f8f55")");
    }
  }
  return dot + "}\n";
}

/// A nameless temporary file. Unlike a pipe, it lets the child write while nobody reads.
class ScratchFile {
 public:
  explicit ScratchFile(std::string_view content = "") : file_(std::tmpfile()) {
    if (!file_ || std::fwrite(content.data(), 1, content.size(), file_.get()) != content.size() ||
        std::fseek(file_.get(), 0, SEEK_SET) != 0) {
      fail(ErrorCode::io, "Cannot write a temporary file: {}.",
           std::generic_category().message(errno));
    }
  }

  int descriptor() const { return fileno(file_.get()); }

  std::string content() const {
    std::string text(lseek(descriptor(), 0, SEEK_END), '\0');
    text.resize(std::max<ssize_t>(pread(descriptor(), text.data(), text.size(), 0), 0));
    return text;
  }

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };
  std::unique_ptr<std::FILE, Close> file_;
};

std::string run_dot(std::string_view source) {
  const ScratchFile input(source);
  const ScratchFile output;
  const ScratchFile complaints;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.descriptor(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, complaints.descriptor(), STDERR_FILENO);
  char program[] = "dot";
  char format[] = "-Tsvg";
  char* const arguments[] = {program, format, nullptr};
  pid_t child = 0;
  const int cause = posix_spawnp(&child, program, &actions, nullptr, arguments, environ);
  posix_spawn_file_actions_destroy(&actions);
  if (cause != 0) {
    fail(ErrorCode::io,
         "The diagram needs Graphviz's `dot`, which did not start: {}. Install the graphviz "
         "package.",
         std::generic_category().message(cause));
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (status != 0) fail(ErrorCode::io, "Graphviz's `dot` failed: {}", trim(complaints.content()));
  return output.content();
}

}  // namespace

std::string network_diagram(const ModelInfo& model) {
  if (model.layers.size() > kMostDiagramLayers) {
    fail(ErrorCode::too_large, "A diagram holds at most {} layers, and the model has {}.",
         kMostDiagramLayers, model.layers.size());
  }
  return run_dot(dot_source(model));
}

}  // namespace oncelook
