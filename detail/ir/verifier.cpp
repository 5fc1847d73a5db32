#include "verifier.hpp"

namespace runnel::detail {
namespace {

template <class... Arguments>
void verify_that(bool condition, std::string_view pattern, const Arguments&... arguments) {
  if (!condition) fail(Code::internal, pattern, arguments...);
}

class Verifier {
 public:
  explicit Verifier(const Program& program) : program_(&program), states_(program.values.size(), State::undefined) {}

  void run() {
    for (const Program::Input& feed : program_->feeds) define(feed.value, State::ready);
    for (const Step& step : program_->steps) {
      for (ValueId output = step.first_output; output < step.end_output(); ++output) define(output, State::to_come);
      has_dead_values_ = has_dead_values_ || step.is<Step::Fail>();
    }
    for (const Step& step : program_->steps) {
      try {
        check(step);
      } catch (const Error&) {
        rethrow_in(step.operation->description());
      }
    }
    verify_that(!program_->is_loop_body || program_->fetches.size() >= 2 + program_->carried,
                "a loop's body lacks its flags or its next values");
    for (const ValueId fetch : program_->fetches) check_use(fetch, !program_->is_loop_body);
  }

 private:
  enum class State : std::uint8_t { undefined, to_come, ready };

  void check_number(ValueId value) const {
    verify_that(value >= 0 && value < std::ssize(states_), "there is no value {}", value);
  }

  void define(ValueId value, State state) {
    check_number(value);
    verify_that(states_[value] == State::undefined, "the value {} is defined twice", value);
    states_[value] = state;
  }

  /// A branch that is known not to be taken loses its steps. Their values may still be named where that does no harm:
  /// under a guard, by a merge, or after a step that fails the run.
  void check_use(ValueId value, bool is_always_read) const {
    check_number(value);
    verify_that(states_[value] != State::to_come, "the value {} is used before it is computed", value);
    const bool exists = states_[value] == State::ready || program_->values[value].value;
    verify_that(exists || !is_always_read || has_dead_values_, "the value {} is used, but nothing computes it", value);
  }

  void check(const Step& step) {
    verify_that(step.operation->kernel != nullptr, "it has no kernel");
    for (const ValueId input : step.inputs) check_use(input, step.guard == none && !step.is<Step::Merge>());
    if (step.guard != none) {
      check_use(step.guard, false);
      verify_that(program_->values[step.guard].dtype == DType::boolean, "its guard is not a flag");
    }
    for (int i = 0; i < step.output_count(); ++i) {
      const DType declared = step.operation->output_dtypes[i];
      const DType typed = program_->values[step.first_output + i].dtype;
      verify_that(declared == typed || declared == DType::invalid || typed == DType::invalid,
                  "its output {} is {}, but the value is {}", i, declared, typed);
      states_[step.first_output + i] = State::ready;
    }
    for (const VariableInput& variable : step.operation->variables) {
      verify_that(variable.position < std::ssize(step.inputs), "it has no input {} to be a variable",
                  variable.position);
    }
    check_kind(step);
  }

  static void check_kind(const Step& step) {
    const std::size_t inputs = step.inputs.size();
    const auto outputs = static_cast<std::size_t>(step.output_count());
    if (step.is<Step::Branch>()) verify_that(inputs == 1 && outputs > 0, "a branch needs one input and a flag");
    if (step.is<Step::Merge>()) verify_that(inputs % 2 == 0 && outputs == 3, "a merge needs a flag for each value");
    const Program* inner = step.is<Step::Loop>() ? step.body() : step.callee();
    if (inner == nullptr) return;
    const std::size_t not_returned = step.is<Step::Loop>() ? 2 + inner->carried : 0;
    verify_that(inputs == inner->feeds.size() && outputs + not_returned == inner->fetches.size(),
                "its inputs and outputs do not fit the program that it runs");
  }

  const Program* program_;
  std::vector<State> states_;
  bool has_dead_values_ = false;
};

}  // namespace

void verify(const Program& program) {
  program.for_each_part([](const Program& part) { Verifier(part).run(); });
}

}  // namespace runnel::detail
