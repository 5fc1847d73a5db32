#pragma once

#include "commands.hpp"

#include <string>
#include <string_view>

namespace runnel::cli {

inline constexpr std::string_view notice = "// Written by `runnel kernels`. Write it again when the model changes.\n";

/// A C++ source that holds the files of the model, and defines `load`.
std::string embedding_text(const Model& model, const RunFlags& flags, const std::string& name_space);

/// Tells Make or Ninja that `target` follows from those files.
std::string dependency_rule(const std::string& target, const Model& model, const RunFlags& flags);

}  // namespace runnel::cli
