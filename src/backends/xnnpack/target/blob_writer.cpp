#include "backends/xnnpack/target/blob_writer.h"

#include "support/checked.h"
#include "support/hash.h"

namespace ptec::xnn {
namespace {

using flatbuffers::Offset;

constexpr uint32_t kInputFlag = 1, kOutputFlag = 2, kMaxExternals = 4096;
constexpr uint16_t kHeaderLength = 30;
constexpr uint32_t kGraphOffset = 32, kAlignment = 16;
/// The offset of a constant that is named data.
constexpr uint64_t kNamed = UINT64_MAX;

constexpr Operation kClampable[] = {Operation::Convolution,
                                    Operation::DepthwiseConvolution,
                                    Operation::TransposedConvolution,
                                    Operation::FullyConnected,
                                    Operation::MaxPool,
                                    Operation::AveragePool,
                                    Operation::Add,
                                    Operation::Subtract,
                                    Operation::Multiply,
                                    Operation::Divide,
                                    Operation::Clamp};

std::vector<uint8_t> withHeader(Bytes graph) {
  auto size = narrow<uint32_t>(graph.size()), end = narrow<uint32_t>(alignUp(kGraphOffset + graph.size(), kAlignment));
  std::vector<uint8_t> blob{0, 0, 0, 0, 'X', 'H', '0', '0'};
  appendScalar(blob, kHeaderLength);
  for (uint32_t field : {kGraphOffset, size, end}) appendScalar(blob, field);
  blob.resize(end);  // No constants follow.
  std::ranges::copy(graph, blob.begin() + kGraphOffset);
  return blob;
}

}  // namespace

Id BlobWriter::addTensor(const Shape& dims) {
  tensors_.push_back({dims.empty() ? Shape{1} : dims});
  return narrow<Id>(tensors_.size() - 1);
}

Id BlobWriter::addConstant(ConstantPtr constant) {
  Id id = addTensor(constant->type().shape);
  constants_.push_back(std::move(constant));
  tensors_[id].constant = narrow<uint32_t>(constants_.size());
  return id;
}

Id BlobWriter::addInput(const Shape& dims) {
  Id id = addTensor(dims);
  tensors_[id].externalId = narrow<uint32_t>(inputs_.size());
  tensors_[id].flags = kInputFlag;
  return inputs_.emplace_back(id);
}

void BlobWriter::addOutput(Id id) {
  if (!tensors_[id].node || tensors_[id].flags != 0) id = addUnary(Operation::Copy, id, Shape(dimsOf(id)));
  tensors_[id].externalId = narrow<uint32_t>(inputs_.size() + outputs_.size());
  tensors_[id].flags = kOutputFlag;
  outputs_.push_back(id);
}

Id BlobWriter::addUnary(Operation operation, Id input, const Shape& dims, uint32_t flags) {
  return addNode(operation, dims, [&](auto& b, Id result) { return CreateUnary(b, input, result, flags); });
}

Id BlobWriter::addBinary(Operation operation, Id left, Id right, const Shape& dims, uint32_t flags) {
  return addNode(operation, dims, [&](auto& b, Id result) { return CreateBinary(b, left, right, result, flags); });
}

Id BlobWriter::addReshape(Id input, const Shape& dims) {
  Shape target = dims.empty() ? Shape{1} : dims;
  if (target == dimsOf(input)) return input;
  Dims sizes;
  for (const Sym& size : target) sizes.push_back(size.isConstant() ? size.fixed() : 0);
  return addNode(Operation::Reshape, target,
                 [&](auto& b, Id result) { return CreateReshape(b, sizes.size(), vector(sizes), input, result); });
}

Id BlobWriter::addTranspose(Id input, const Dims& permutation) {
  Shape dims;
  for (int64_t dim : permutation) dims.push_back(dimsOf(input)[dim]);
  return addNode(Operation::Transpose, dims, [&](auto& b, Id result) {
    return CreateTranspose(b, permutation.size(), vector(permutation), input, result);
  });
}

Id BlobWriter::addPad(Id input, const Dims& before, const Dims& after, float value) {
  Shape dims = dimsOf(input);
  for (int d = 0; d < before.size(); ++d) dims[d] += before[d] + after[d];
  auto leading = vector(before), trailing = vector(after);
  return addNode(Operation::Pad, dims,
                 [&](auto& b, Id result) { return CreatePad(b, leading, trailing, value, input, result); });
}

bool BlobWriter::tryClamp(Id id, float min, float max) {
  if (!tensors_[id].node) return false;
  NodeInfo& node = nodes_[*tensors_[id].node];
  if (node.bounds || std::ranges::count(kClampable, node.operation) == 0) return false;
  node.bounds = {min, max};
  return true;
}

Offset<flatbuffers::Vector<uint32_t>> BlobWriter::vector(const Dims& values) {
  return builder_.CreateVector<uint32_t>(values.size(),
                                         [&](size_t i) { return narrow<uint32_t>(values[static_cast<int>(i)]); });
}

CompiledPartition BlobWriter::finish() {
  size_t externals = inputs_.size() + outputs_.size();
  require(externals <= kMaxExternals, Code::Unsupported,
          "an XNNPACK partition has {} inputs and outputs, but the format allows {}; use --backend portable", externals,
          kMaxExternals);

  std::vector<Offset<Node>> nodes;
  for (const auto& [operation, table, bounds] : nodes_) {
    nodes.push_back(
        CreateNode(builder_, operation, table, 0, bounds ? CreateBounds(builder_, bounds->first, bounds->second) : 0));
  }
  std::vector<Offset<Value>> values;
  for (const TensorInfo& info : tensors_) {
    auto tensor = CreateTensor(builder_, DataType::F32, info.dims.size(), vector(upperBounds(info.dims)), info.constant,
                               info.externalId, info.flags, values.size());
    values.push_back(CreateValue(builder_, Content::Tensor, tensor.Union()));
  }
  std::vector<Offset<Constant>> constants{CreateConstant(builder_)};
  std::vector<Offset<flatbuffers::String>> keys;
  for (const ConstantPtr& constant : constants_) {
    keys.push_back(builder_.CreateString(std::string(kContentKeyLength, '0')));
    constants.push_back(CreateConstant(builder_, kNamed, constant->byteSize(), keys.back()));
  }
  FinishGraphBuffer(builder_,
                    CreateGraphDirect(builder_, "0", &nodes, &values, externals, &inputs_, &outputs_, &constants));

  CompiledPartition compiled{withHeader({builder_.GetBufferPointer(), builder_.GetSize()})};
  for (size_t i = 0; i < keys.size(); ++i) {
    // A builder's offsets count back from the end, and a string starts with its length.
    compiled.weights.push_back({constants_[i], kGraphOffset + builder_.GetSize() - keys[i].o + sizeof(uint32_t)});
  }
  return compiled;
}

}  // namespace ptec::xnn
