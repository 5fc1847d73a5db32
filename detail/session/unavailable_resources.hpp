#pragma once

// A model's restore op and init op fill all its variables and tables, whichever of them a run will use. The steps of
// theirs that cannot run are skipped, and the resources that those would have written fail the runs that need them.

#include "../ir/program.hpp"
#include "../runtime/weight_cache.hpp"

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

namespace runnel::detail {

/// Why a step cannot run.
struct Blocker {
  std::map<std::string, std::string> missing_ops{};  // each with the name of a node that has it
  /// The cause to report if no op is missing.
  std::shared_ptr<const Error> error{};

  explicit operator bool() const { return !missing_ops.empty() || error != nullptr; }
  void add(const Blocker& other);
};

/// Records the variables and tables that could not be filled, and sets `check_available` of the states so that a node
/// which names one fails. While this object lives, only one thread may plan with those states. The check outlasts it,
/// and can then be used by any number.
class UnavailableResources {
 public:
  UnavailableResources(KernelStates& states, const KernelTable& kernels);
  UnavailableResources(const UnavailableResources&) = delete;
  UnavailableResources(UnavailableResources&&) = delete;
  UnavailableResources& operator=(const UnavailableResources&) = delete;
  UnavailableResources& operator=(UnavailableResources&&) = delete;
  ~UnavailableResources();

  /// Drops each step that is sure to fail for want of an op or a dtype, with all that depend on it. The resources that
  /// those could have written become unavailable.
  void skip_blocked_steps(Program& program);

  /// The resources that the program's steps could write.
  static std::set<const Object*> written_by(const Program& program);
  /// Why the resource is unavailable, or null if it is not.
  std::shared_ptr<const Error> error_of(const Object* resource) const;

  /// The ops that the program lacks, with those that its resources lacked to be restored and initialised.
  std::set<std::string> missing_ops_with(const Program& program) const;

 private:
  struct Record;

  void add(const std::set<const Object*>& resources, const Blocker& blocker);
  Blocker own_blocker(const Step& step) const;
  void erase_blocked_steps(Rewriter& rewriter);

  const KernelTable* kernels_;
  std::shared_ptr<Record> record_;
};

/// The resource that a node stands for, even if it is unavailable to runs. Null if the node is of another kind, makes
/// a new variable in each run, or needs an op or a dtype that the session lacks.
Handle find_resource(const Node& node, const Graph& graph, const KernelTable& kernels, KernelStates& states);

}  // namespace runnel::detail
