#include "plan/filter_wire.h"
#include "skipstone/expr.h"

namespace skipstone {

Result<std::string> Expr::Serialize() const {
  io::WireWriter out("expression");
  plan::WriteExpr(*this, out);
  return out.Finish();
}

Result<Expr> Expr::Deserialize(std::string_view bytes) {
  ARROW_ASSIGN_OR_RAISE(io::WireReader in, io::WireReader::Open("expression", bytes));
  Expr expr = plan::ReadExpr(in);
  ARROW_RETURN_NOT_OK(in.Finish());
  return expr;
}

}  // namespace skipstone
