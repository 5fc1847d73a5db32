#include "../files/model_files.hpp"
#include "evaluation_in_run.hpp"
#include "run_control.hpp"

namespace runnel::detail {

// It is a copy, since a pipeline's pool may still be reading while the model goes.
std::shared_ptr<const Files> files_of(const Evaluation& op) {
  const EvaluationInRun& node = EvaluationInRun::of(op);
  const Files* of_model = node.environment.files;
  const RunControl* run = node.context.control;
  const bool has_check = run != nullptr && run->limits.check_file;
  if (of_model == nullptr && !has_check) return nullptr;
  auto files = of_model != nullptr ? std::make_shared<Files>(*of_model) : std::make_shared<Files>();
  if (!has_check) return files;
  files->check_other = [check = run->limits.check_file, function = std::string(node.operation.function_name),
                        name = node.operation.name](std::string_view path, const Files::Path& real, bool writes) {
    check({function, name, path, real.native(), writes});
  };
  return files;
}

}  // namespace runnel::detail
