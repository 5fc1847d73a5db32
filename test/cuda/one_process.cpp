// Runs many command lines of `runnel-cuda` in one process, since starting CUDA takes longer than most of the cases of a
// conformance suite. Each line of the input is a JSON list of arguments, and is answered by a line with the JSON list
// [exit status, standard error].

#include "../../tools/runnel/sessions.hpp"

#include <runnel/cuda/gpu.hpp>

#include <nlohmann/json.hpp>

#include <iostream>
#include <sstream>
#include <string>
#include <vector>

namespace runnel::cli {
namespace {

AnySession session_on_kept_gpu(const SessionParts& parts) {
  // It is never destroyed, since CUDA may have shut down by the time that static objects are.
  static const auto* const gpu = new cuda::Gpu(0);
  return session_on(parts, *gpu);
}

nlohmann::json answer(std::vector<std::string> arguments) {
  std::vector<char*> argv;
  argv.reserve(arguments.size());
  for (std::string& argument : arguments) argv.push_back(argument.data());
  const std::ostringstream output;
  const std::ostringstream errors;
  std::streambuf* const real_output = std::cout.rdbuf(output.rdbuf());
  std::streambuf* const real_errors = std::cerr.rdbuf(errors.rdbuf());
  const int status = run_program({"runnel-cuda", Program::Kind::cuda, session_on_kept_gpu},
                                 static_cast<int>(argv.size()), argv.data());
  std::cout.rdbuf(real_output);
  std::cerr.rdbuf(real_errors);
  return {status, errors.str()};
}

}  // namespace
}  // namespace runnel::cli

int main() try {
  for (std::string line; std::getline(std::cin, line);) {
    const nlohmann::json answer = runnel::cli::answer(nlohmann::json::parse(line).get<std::vector<std::string>>());
    std::cout << answer.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
