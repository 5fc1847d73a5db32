#pragma once

#include "../ir/program.hpp"

#include <map>
#include <memory>
#include <vector>

namespace runnel::detail {

/// Which values of a program follow from the elements of which, through its branches, loops and calls. A variable is a
/// source: a write does not lead to the reads of it.
class Dataflow {
 public:
  /// A value, or a variable.
  using Vertex = int;
  using Vertices = std::vector<Vertex>;
  /// One for each vertex.
  using Marks = std::vector<bool>;

  /// A step that has a kernel.
  struct Site {
    const Step* step;
    const Step* outermost;  // the program's own step that it is, or that it lies in
    Vertices inputs;
    Vertices outputs;

    std::string_view op() const { return step->op().name; }
  };

  /// It points into the program's steps.
  explicit Dataflow(const Program& program);

  const std::vector<Site>& sites() const { return sites_; }
  const std::map<Vertex, std::shared_ptr<Variable>>& variables() const { return variables_; }
  const Vertices& feeds() const { return ends_.feeds; }
  const Vertices& fetches() const { return ends_.fetches; }

  Marks marked(const Vertices& vertices) const;
  /// The sources, and all that follows from them by way of no barrier.
  Marks downstream(const Vertices& sources, const Marks& barriers) const { return reach(users_, sources, barriers); }
  /// The sinks, and all that leads to them by way of no barrier.
  Marks upstream(const Vertices& sinks, const Marks& barriers) const { return reach(operands_, sinks, barriers); }

 private:
  struct Ends {
    Vertices feeds;
    Vertices fetches;
  };

  Vertex add_vertex();
  Vertex vertex_of(const Fact& fact);
  void connect(const Vertices& from, const Vertices& to);
  /// `invariants` are the last feeds, which a loop's body shares with what is around it.
  const Ends& add_program(const Program& program, const Vertices& invariants, const Step* outermost);
  void add_step(Site site);
  Marks reach(const std::vector<Vertices>& edges, const Vertices& starts, const Marks& barriers) const;

  std::vector<Vertices> users_;
  std::vector<Vertices> operands_;
  std::vector<Site> sites_;
  std::map<Vertex, std::shared_ptr<Variable>> variables_;
  std::map<const Object*, Vertex> vertex_of_variable_;
  std::map<const Program*, Ends> ends_of_part_;
  Ends ends_;  // last, since finding them fills the rest
};

}  // namespace runnel::detail
