#include "text_schema.hpp"

#include "../../graph/edit_distance.hpp"
#include "text_schema_data.hpp"

#include <runnel/core/error.hpp>

#include <algorithm>
#include <vector>

namespace runnel::detail {
namespace {

static_assert(std::ranges::max(text_schema_data::members, {}, &TextMember::group).group < TextMember::group_limit);

/// Each name ends with a space.
std::string_view schema_name_at(std::size_t offset) {
  const std::string_view names(text_schema_data::names.data(), text_schema_data::names.size());
  return names.substr(offset, names.find(' ', offset) - offset);
}

}  // namespace

std::string_view TextMember::name() const { return schema_name_at(name_offset); }

const TextType& TextMember::type() const { return text_schema_data::types[type_index]; }

const TextType* TextType::find(std::string_view name) {
  for (const TextType& type : text_schema_data::types) {
    if (type.name() == name) return &type;
  }
  return nullptr;
}

std::string_view TextType::name() const { return schema_name_at(name_offset); }

std::span<const TextMember> TextType::members() const {
  return std::span(text_schema_data::members).subspan(first_member, member_count);
}

const TextMember* TextType::find_member(std::string_view name) const {
  for (const TextMember& member : members()) {
    // A tensor may name a field for each of its elements, so most members are passed over by one letter.
    if (name.starts_with(text_schema_data::names[member.name_offset]) && member.name() == name) return &member;
  }
  return nullptr;
}

const TextMember* TextType::nearest_member(std::string_view name, std::size_t most_edits) const {
  const TextMember* nearest = nullptr;
  std::size_t least_edits = most_edits + 1;
  for (const TextMember& member : members()) {
    const std::size_t edits = edit_distance(name, member.name(), most_edits);
    // A name is not near if all its letters would have to change.
    if (edits >= least_edits || edits >= member.name().size()) continue;
    least_edits = edits;
    nearest = &member;
  }
  return nearest;
}

std::string TextType::suggestion_for(std::string_view name) const {
  constexpr std::size_t most_listed = 20;
  if (const TextMember* near = nearest_member(name, std::clamp<std::size_t>((name.size() + 2) / 3, 1, 4))) {
    return detail::format("; did you mean {}?", quote(near->name()));
  }
  if (member_count == 0 || member_count > most_listed) return "";
  std::vector<std::string> names;
  for (const TextMember& member : members()) {
    if (member.kind != TextKind::reserved) names.emplace_back(member.name());
  }
  return "; it has " + join(names);
}

}  // namespace runnel::detail
