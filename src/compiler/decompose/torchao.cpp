// The operators that torchao's `quantize_` leaves in a model. They follow its arithmetic step by step, because a value
// that rounds the other way is a whole step off.
#include "compiler/decompose/idioms.h"
#include "compiler/decompose/layers.h"
#include "compiler/ir/quantized.h"

namespace ptec {
namespace {

/// A tensor cut into blocks, each with its own scale and zero point.
struct AffineBlocks {
  explicit AffineBlocks(const Call& c) {
    const Shape &shape = c.self().shape, &block = c.syms("block_size");
    check(block.size() == shape.size(), "blocks of {} do not fit {}", block, c.self());
    for (size_t d = 0; d < shape.size(); ++d) {
      bool isWhole = block[d] == shape[d] && block[d] != 1;
      check(isWhole || (block[d] != 0 && mayEqual(shape[d] % block[d], 0)), "blocks of {} do not fit {}", block,
            c.self());
      counts.push_back(isWhole ? 1 : shape[d] / block[d]);
      if (!isWhole) {
        split.push_back(counts.back());
        perBlock.push_back(counts.back());
      }
      if (block[d] == 1) continue;
      innerDims.push_back(std::ssize(split));
      split.push_back(block[d]);
      perBlock.emplace_back(1);
    }
  }

  /// How many blocks lie along each dim.
  Shape counts;
  /// The tensor's shape, with a dim split in two wherever blocks cut it, and the dims of that which lie in a block.
  Shape split;
  Dims innerDims;
  /// The shape in which a scale broadcasts against `split`.
  Shape perBlock;
};

struct StepRange {
  StepRange(const Call& c, std::string_view dtypeName) : dtype(dtypeFromCode(c.integer(dtypeName))) {
    supportOnly(isInteger(dtype) && dtype != DType::I64, "torchao's steps must be integers of up to 32 bits");
    auto levels = static_cast<double>(int64_t{1} << 8 * elementSize(dtype));
    double lowest = dtype == DType::U8 ? 0 : -levels / 2;
    min = c.has("quant_min") ? c.number("quant_min") : lowest;
    max = c.has("quant_max") ? c.number("quant_max") : lowest + levels - 1;
  }

  DType dtype;
  double min, max;
};

DType dtypeNamedBy(const Call& c, std::string_view name, DType otherwise) {
  return c.has(name) ? dtypeFromCode(c.integer(name)) : otherwise;
}

double smallestNormalOf(DType dtype) {
  if (dtype == DType::F64) return 0x1p-1022;
  return dtype == DType::F16 ? 0x1p-14 : 0x1p-126;
}

/// The stock runtime divides by a single number by multiplying with its reciprocal. That would decide the rounding of
/// a row's largest element, which lies halfway between two symmetric steps. In float64 it does no harm.
Val exactQuotient(Val x, const Arg& divisor) { return (x.to(DType::F64) / divisor).to(x.dtype()); }

Vals chooseAffine(Call& c) {
  AffineBlocks blocks(c);
  StepRange steps(c, "target_dtype");
  Val x = c.input().view(blocks.split);
  Val low = x.op("amin", blocks.innerDims).op("clamp", Arg(), 0);
  Val high = x.op("amax", blocks.innerDims).op("clamp", 0);
  double eps = c.has("eps") ? c.number("eps") : smallestNormalOf(x.dtype());
  std::string_view mapping = c.string("mapping_type");

  Val scale, zeroPoint;
  if (mapping == "ASYMMETRIC") {
    scale = exactQuotient(high - low, steps.max - steps.min).op("clamp", eps);
    zeroPoint = (steps.min - exactQuotient(low, scale).op("round")).op("clamp", steps.min, steps.max);
    zeroPoint = zeroPoint.to(dtypeNamedBy(c, "zero_point_dtype", DType::I32));
  } else {
    check(mapping == "SYMMETRIC" || mapping == "SYMMETRIC_NO_CLIPPING_ERR", "torchao has no mapping {}", mapping);
    Val below = exactQuotient(low, steps.min), above = exactQuotient(high, steps.max);
    scale = mapping == "SYMMETRIC" ? exactQuotient(maximum(-low, high), (steps.max - steps.min) / 2)
                                   : where(below > above, below, above);
    scale = scale.op("clamp", eps);
    auto middle = static_cast<int64_t>((steps.max + steps.min + 1) / 2);
    zeroPoint = c.b.full(scale.shape(), middle, dtypeNamedBy(c, "zero_point_dtype", x.dtype()));
  }
  Shape shape = c.flag("keepdim") ? blocks.counts : scale.shape();
  return {scale.to(dtypeNamedBy(c, "scale_dtype", x.dtype())).view(shape), zeroPoint.view(shape)};
}

Vals quantizeAffine(Call& c) {
  AffineBlocks blocks(c);
  StepRange range(c, "output_dtype");
  Val steps = (c.input().view(blocks.split) * (1 / c["scale"].view(blocks.perBlock))).op("round");
  if (c.has("zero_point")) steps = steps + c["zero_point"].view(blocks.perBlock);
  return steps.op("clamp", range.min, range.max).to(range.dtype).view(c.self().shape);
}

/// A constant int8 matrix whose blocks lie within its rows, or span them all, stays narrow for the layer that reads it.
Val asNarrowMatrix(const Call& c, const AffineBlocks& blocks) {
  Val weight = c.input(), scales = c["scale"], zeroPoints = c["zero_point"];
  auto isKnown = [](Val tensor) { return !tensor || tensor.value()->constant; };
  if (!isKnown(weight) || !isKnown(scales) || !isKnown(zeroPoints)) return {};
  if (weight.dtype() != DType::I8 || weight.rank() != 2 || weight.numel() == 0) return {};
  if (blocks.counts[0] != weight.size(0) && blocks.counts[0] != 1) return {};

  auto forEachRow = [&](Val numbers) { return numbers.view(blocks.counts).expand({weight.size(0), blocks.counts[1]}); };
  StepRange range(c, "input_dtype");
  int bits = range.min >= -8 && range.max <= 7 ? 4 : 8;
  Val shifts = isAllZero(zeroPoints) ? Val() : forEachRow(zeroPoints);
  return dequantized(weight, forEachRow(scales).to(DType::F32), bits, shifts);
}

/// Whether each row of the result lies on one grid of 256 steps that includes 0.
bool hasGridForEachRow(const Call& c, const AffineBlocks& blocks) {
  if (c.self().dtype != DType::I8 || c.input().value()->constant) return false;
  if (blocks.counts.empty() || blocks.counts.back() != 1 || blocks.split != c.self().shape) return false;
  if (!c.has("zero_point") || c.type("zero_point").dtype == DType::I8) return true;
  const Node* chooser = c["zero_point"].value()->from("torchao::choose_qparams_affine");
  return chooser && dtypeFromCode(chooser->args().integer("target_dtype")) == DType::I8;
}

Vals dequantizeAffine(Call& c) {
  AffineBlocks blocks(c);
  DType dtype = dtypeFromCode(c.integer("output_dtype"));
  if (Val known = asNarrowMatrix(c, blocks)) return known.to(dtype);

  Val scale = c["scale"].view(blocks.perBlock);
  Val zeroPoint = c.has("zero_point") ? c["zero_point"].view(blocks.perBlock).to(dtype) : Val();
  Val steps = c.input().view(blocks.split).to(dtype);
  if (!hasGridForEachRow(c, blocks))
    return ((zeroPoint ? steps - zeroPoint : steps) * scale).view(c.self().shape).to(dtype);

  // The differences of int8 steps are exact in every float, so only the product rounds.
  auto valueOf = [&](Val step) { return (zeroPoint ? step - zeroPoint.to(DType::F32) : step) * scale.to(DType::F32); };
  auto end = [&](int64_t step) { return valueOf(c.b.full({}, step, DType::F32)); };
  Val values = valueOf(c.input().to(DType::F32));
  return values.op(kOnChosenGrid, end(QuantizationGrid::kMin), end(QuantizationGrid::kMax)).to(dtype);
}

Vals multiplyIntegers(Call& c) {
  checkRank(c.self(), 2, "the left matrix");
  checkRank(c.type("mat2"), 2, "the right matrix");
  Val right = c["mat2"];
  if (right.value()->constant && !c.input().value()->constant) right = keptNarrow(right);
  return c.b.append(c.b.graph.ops()["aten::mm"], {c.input().to(DType::I32), right.to(DType::I32)});
}

#define PTEC_AFFINE_STEPS "(Tensor input, SymInt[] block_size, Tensor scale, Tensor? zero_point, ScalarType "
#define PTEC_STEP_LIMITS ", Scalar? quant_min=None, Scalar? quant_max=None"

constexpr OpDef kTorchao[] = {
    {.schema = "torchao::choose_qparams_affine(Tensor input, str mapping_type, SymInt[] block_size, ScalarType "
               "target_dtype" PTEC_STEP_LIMITS ", float? eps=None, ScalarType? scale_dtype=None, ScalarType? "
               "zero_point_dtype=None, bool keepdim=False) -> (Tensor, Tensor)",
     .traits = Late,
     .decompose = chooseAffine},
    {.schema = "torchao::quantize_affine" PTEC_AFFINE_STEPS "output_dtype" PTEC_STEP_LIMITS ") -> Tensor",
     .traits = Late,
     .decompose = quantizeAffine},
    {.schema = "torchao::dequantize_affine" PTEC_AFFINE_STEPS "input_dtype" PTEC_STEP_LIMITS
               ", ScalarType output_dtype=f32) -> Tensor",
     .decompose = dequantizeAffine},
    {.schema = "aten::_int_mm(Tensor self, Tensor mat2) -> Tensor", .traits = Late, .decompose = multiplyIntegers},
};

#undef PTEC_AFFINE_STEPS
#undef PTEC_STEP_LIMITS

}  // namespace

std::span<const OpDef> torchaoOps() { return kTorchao; }

}  // namespace ptec
