#include "compiler/import/shared_buffers.h"

#include "compiler/ir/storages.h"

namespace ptec {
namespace {

struct Member {
  uint64_t firstByte() const { return byteCount(stored().dtype, {stored().offset}); }
  uint64_t endByte() const { return byteCount(stored().dtype, {extentOf(stored())}); }
  const StoredTensor& stored() const { return placement->stored; }

  std::string name;
  const Placement* placement;
};

/// Tensors of one storage whose bytes overlap, directly or through one another.
struct Group {
  const Placement& storage() const { return *members[0].placement; }
  std::string names(std::string_view separator) const {
    return join(members, separator, [](const Member& member) { return member.name; });
  }

  std::vector<Member> members;
  uint64_t firstByte, endByte;
};

bool isSameStorage(const Placement& a, const Placement& b) { return a.zip == b.zip && a.stored.path == b.stored.path; }

std::vector<Group> groupsOf(const Placements& placements) {
  std::map<std::pair<const ZipArchive*, std::string>, size_t> positions;
  std::vector<std::vector<Member>> storages;
  for (const auto& [name, placement] : placements) {
    if (placement.stored.sizes.product() == 0) continue;
    auto [found, isNew] = positions.try_emplace({placement.zip.get(), placement.stored.path}, storages.size());
    if (isNew) storages.emplace_back();
    storages[found->second].push_back({name, &placement});
  }
  std::vector<Group> groups;
  for (std::vector<Member>& members : storages) {
    std::ranges::stable_sort(members, {}, &Member::firstByte);
    for (const Member& member : members) {
      if (&member == members.data() || member.firstByte() >= groups.back().endByte)
        groups.push_back({.firstByte = member.firstByte(), .endByte = 0});
      groups.back().members.push_back(member);
      groups.back().endByte = std::max(groups.back().endByte, member.endByte());
    }
  }
  return groups;
}

bool isContiguous(const StoredTensor& stored) {
  Dims contiguous = contiguousStrides(stored.sizes);
  for (int d = 0; d < stored.sizes.size(); ++d) {
    if (stored.sizes[d] > 1 && stored.strides[d] != contiguous[d]) return false;
  }
  return true;
}

/// Whether two of the tensor's elements may have one address, as after `expand`.
bool overlapsItself(const StoredTensor& stored) {
  std::vector<std::pair<int64_t, int64_t>> dims;
  for (int d = 0; d < stored.sizes.size(); ++d) {
    if (stored.sizes[d] > 1) dims.emplace_back(stored.strides[d], stored.sizes[d]);
  }
  std::ranges::sort(dims);
  int64_t reach = 0;
  for (auto [stride, size] : dims) {
    if (stride <= reach) return true;
    reach += stride * (size - 1);
  }
  return false;
}

/// An archive keeps what is in the `state_dict` apart from the rest, so it saves a storage that both share twice.
/// What shows this is a copy of the storage, with bytes that no tensor on one of the two sides accounts for.
void refuseSplitStorage(const Group& written, std::span<const Group> groups) {
  auto hasSpareBytes = [&](const Placement& storage) {
    uint64_t used = 0;
    for (const Group& group : groups) {
      if (!isSameStorage(group.storage(), storage)) continue;
      uint64_t bytes = 0;
      for (const Member& member : group.members) bytes += byteCount(member.stored().dtype, member.stored().sizes);
      used += std::min(bytes, group.endByte - group.firstByte);
    }
    return used < storage.zip->entry(storage.stored.path).size;
  };
  auto folderOf = [](const Placement& storage) {
    return std::pair(storage.zip, storage.stored.path.substr(0, storage.stored.path.rfind('/')));
  };
  for (const Group& other : groups) {
    const Placement& ours = written.storage();
    const Placement& theirs = other.storage();
    if (folderOf(ours) == folderOf(theirs) || other.endByte <= written.firstByte || written.endByte <= other.firstByte)
      continue;
    const ZipArchive::Entry& ourEntry = ours.zip->entry(ours.stored.path);
    const ZipArchive::Entry& theirEntry = theirs.zip->entry(theirs.stored.path);
    require(ourEntry.size != theirEntry.size || ourEntry.crc != theirEntry.crc ||
                !(hasSpareBytes(ours) || hasSpareBytes(theirs)),
            Code::Unsupported,
            "the model writes to `{}`, which seems to share memory with `{}`, but the archive saves them apart; "
            "register both as persistent buffers, or clone() one",
            written.names("`, `"), other.names("`, `"));
  }
}

class BufferJoiner {
 public:
  BufferJoiner(Method& method, const Group& group) : method_(method), graph_(*method.graph), group_(group) {}

  void run() {
    for (const Member& member : group_.members) {
      require(member.stored().dtype == group_.storage().stored.dtype, Code::Unsupported,
              "the model writes to memory that `{}` share with different dtypes; clone() one", group_.names("`, `"));
    }
    addRoot();
    auto firstAdded = std::ssize(graph_.nodes);
    std::unordered_map<const Value*, Value*> views;
    for (const Member& member : group_.members) {
      size_t position = positionOf(member.name);
      Value* view = viewOfRoot(member.stored(), graph_.inputs[position]->type);
      views[graph_.inputs[position]] = view;
      removeInput(position, view);
    }
    auto replace = [&](Value* value) { return views.contains(value) ? views[value] : value; };
    for (Node* node : graph_.nodes) node->replaceInputs(replace);
    std::ranges::transform(graph_.outputs, graph_.outputs.begin(), replace);
    std::rotate(graph_.nodes.begin(), graph_.nodes.begin() + firstAdded, graph_.nodes.end());
  }

 private:
  size_t positionOf(const std::string& name) const {
    auto isIt = [&](const Input& input) { return input.role != Role::User && input.name == name; };
    return std::ranges::find_if(method_.inputs, isIt) - method_.inputs.begin();
  }

  /// The new input takes the name and shape of a member that holds all the others, if there is one.
  void addRoot() {
    const Placement& storage = group_.storage();
    auto count = static_cast<int64_t>((group_.endByte - group_.firstByte) / elementSize(storage.stored.dtype));
    layout_ = {storage.stored.path, storage.stored.dtype, {count}, {1}, storage.stored.offset};
    std::string name = group_.names("+");
    auto whole = std::ranges::find_if(group_.members, [&](const Member& member) {
      return isContiguous(member.stored()) && member.stored().sizes.product() == count;
    });
    if (whole != group_.members.end()) {
      layout_ = whole->stored();
      name = whole->name;
    }
    ConstantPtr data = Placement{storage.zip, layout_}.constant();
    method_.inputs.push_back({name, Role::Buffer, data});
    root_ = graph_.addInput(data->type(), graph_.inputs[positionOf(group_.members[0].name)]->name);
  }

  Value* addView(std::string_view name, std::vector<Arg> args, const Type& type) {
    const Op& op = graph_.ops()[name];
    op.complete(args);
    return graph_.addNode(op, std::move(args), {type}, nullptr).result();
  }

  Value* viewOfRoot(const StoredTensor& stored, const Type& type) {
    int64_t start = stored.offset - layout_.offset;
    int64_t count = stored.sizes.product();
    if (!isContiguous(stored)) return addView("aten::as_strided", {root_, stored.sizes, stored.strides, start}, type);
    if (stored.sizes == layout_.sizes) return root_;
    Value* flat = addView("aten::view", {root_, Shape{-1}}, type.with(Shape{root_->type.numel()}));
    Value* part = addView("aten::slice.Tensor", {flat, 0, start, start + count}, type.with(Shape{count}));
    return addView("aten::view", {part, stored.sizes}, type);
  }

  void removeInput(size_t position, const Value* replacement) {
    for (Output& output : method_.outputs) {
      if (output.writes == position) {
        // A graph without in-place calls was traced as if each buffer had its own memory.
        require(replacement == root_, Code::Unsupported,
                "the model writes to memory that `{}` share; save it without run_decompositions()",
                group_.names("`, `"));
        output.writes = method_.inputs.size() - 1;
      }
      if (output.writes && *output.writes > position) --*output.writes;
    }
    method_.inputs.erase(method_.inputs.begin() + static_cast<ptrdiff_t>(position));
    graph_.inputs.erase(graph_.inputs.begin() + static_cast<ptrdiff_t>(position));
  }

  Method& method_;
  Graph& graph_;
  const Group& group_;
  StoredTensor layout_;
  Value* root_ = nullptr;
};

}  // namespace

std::set<std::string> writtenBuffers(const Method& method) {
  Storages storages(method);
  std::set<std::string> names;
  for (size_t i = 0; i < method.inputs.size(); ++i) {
    if (method.inputs[i].role != Role::User && storages.isWritten(method.graph->inputs[i]))
      names.insert(method.inputs[i].name);
  }
  return names;
}

void joinSharedBuffers(Method& method, const Placements& placements, const std::set<std::string>& written) {
  if (written.empty()) return;
  std::vector<Group> groups = groupsOf(placements);
  for (const Group& group : groups) {
    if (std::ranges::none_of(group.members, [&](const Member& member) { return written.contains(member.name); }))
      continue;
    refuseSplitStorage(group, groups);
    if (group.members.size() > 1 || overlapsItself(group.storage().stored)) BufferJoiner(method, group).run();
  }
}

}  // namespace ptec
