#include "ptec/ops/args.h"

namespace ptec {

const Arg& Args::arg(std::string_view name) const {
  int position = op_->find(name);
  require(position >= 0, Code::Internal, "{} has no parameter `{}`", op_->name, name);
  return args_[position];
}

bool Args::has(std::string_view name) const {
  int position = op_->find(name);
  return position >= 0 && !args_[position].isNone();
}

}  // namespace ptec
