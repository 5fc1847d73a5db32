#pragma once

#include "program.hpp"

#include <vector>

namespace runnel::detail {

/// One place where a value is read.
struct Use {
  static constexpr int guard = -1;

  StepId step;  ///< `none` for a fetch
  int operand;  ///< the position among the step's inputs or the program's fetches, or `guard`
};

/// The producer and the uses of each value. The uses are doubly linked lists, so that a change takes constant time even
/// if the value is a flag that guards thousands of steps.
class UseLists {
 public:
  explicit UseLists(const Program& program);

  /// Returns the step that computes the value, or `none` for a feed or a constant.
  StepId producer(ValueId value) const { return values_[value].producer; }
  int count(ValueId value) const { return values_[value].count; }
  /// Returns the uses of a value, in no particular order.
  std::vector<Use> of(ValueId value) const;

  void add_value() { values_.emplace_back(); }
  void add_step(StepId id, const Step& step);
  void remove_step(StepId id, const Step& step);
  void add_fetches(std::span<const ValueId> fetches);
  void remove_fetches(std::span<const ValueId> fetches);
  /// Makes all the uses of one value uses of another.
  void move_uses(ValueId from, ValueId to);

 private:
  struct Definition {
    StepId producer = none;
    int first_link = none;
    int count = 0;
  };
  struct Link {
    Use use;
    int previous = none;
    int next = none;
  };

  void append(ValueId value, Use use);
  void attach(int link, ValueId value);
  void detach(int link, ValueId value);

  std::vector<Definition> values_;
  /// The links of one step are consecutive: those of its inputs, and then that of its guard.
  std::vector<Link> links_;
  std::vector<int> first_link_of_step_;
  int first_link_of_fetches_ = 0;
};

}  // namespace runnel::detail
