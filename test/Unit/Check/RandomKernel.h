//===- RandomKernel.h - Summaries, and a plain way to run them --*- C++ -*-===//

#ifndef KERNPROOF_TEST_UNIT_CHECK_RANDOMKERNEL_H
#define KERNPROOF_TEST_UNIT_CHECK_RANDOMKERNEL_H

#include "kernproof/Model/Fold.h"
#include "kernproof/Model/Launch.h"

#include <functional>
#include <random>

namespace kernproof {

/// A kernel with one argument, one buffer, and one store of a byte in a loop.
class RandomKernel {
public:
  explicit RandomKernel(uint32_t Seed) : Random(Seed) {
    S.Scalars = {{.Name = "n", .Size = 4}};
    S.Buffers = {{.Name = "out"}};
    Pool = {add({Op::Scalar, 32}), add({Op::Special, 32}),
            add({.Kind = Op::Special,
                 .Width = 32,
                 .Value = static_cast<int64_t>(SpecialRegister::BlockX)})};
    const ExprId Init = value(1), Bound = value(1),
                 Step = constant(1 + pick(3));
    const ExprId Variable = add({Op::Recurrence, 32});
    const Op Update = oneOf({Op::Add, Op::Add, Op::Sub, Op::Shl, Op::LShr});
    const ExprId Next = add(
        {Update, 32, Update < Op::Shl && pick(2) == 0, false, Variable, Step});
    const bool Rises = Update == Op::Add || Update == Op::Shl;
    const ExprId Continue =
        add({oneOf({Op::SLT, Op::SLT, Op::ULT, Op::SLE, Op::Ne}), 1, false,
             false, Rises ? Variable : Bound, Rises ? Bound : Variable});
    S.Recurrences = {{"i", 0, Init, Next, Update == Op::Add ? Step : NoId}};
    S.Loops = {{NoId, add({.Width = 1, .Value = -1}), Continue}};
    Pool.insert(Pool.end(), 2, Variable);

    const ExprId Index = value(2);
    Pool.insert(Pool.end(), 3, Index);
    const ExprId Guard = add({Op::And, 1, false, false, Continue, condition()});
    S.Accesses = {
        {.Kind = Operation::Store,
         .Buffer = 0,
         .Offset = add({oneOf({Op::SExt, Op::ZExt}), 64, false, false, Index}),
         .Bytes = add({.Value = 1}),
         .Guard = Guard,
         .Loop = 0}};
  }

  /// The offsets of one thread in order, or nothing if its loop is long or an
  /// operation has no result.
  std::optional<std::vector<int64_t>> run(int64_t N, int64_t Thread,
                                          int64_t Block) const {
    std::vector<int64_t> Offsets;
    std::optional<int64_t> Variable;
    const std::function<std::optional<int64_t>(ExprId)> Get =
        [&](ExprId Id) -> std::optional<int64_t> {
      const Expr &E = S.Exprs[Id];
      if (E.isLeaf())
        return E.Kind == Op::Constant  ? E.Value
               : E.Kind == Op::Scalar  ? N
               : E.Kind == Op::Special ? (E.Value ? Block : Thread)
                                       : Variable;
      const std::optional<int64_t> A = Get(E.A);
      if (A && E.Kind == Op::Select)
        return Get(*A ? E.B : E.C);
      if (A == 0 && E.Kind == Op::And && E.Width == 1)
        return 0;
      const std::optional<int64_t> B = E.B == NoId ? 0 : Get(E.B);
      return A && B ? fold(E.Kind, E.Width, S.Exprs[E.A].Width, *A, *B)
                    : std::nullopt;
    };
    Variable = Get(S.Recurrences[0].Init);
    for (int Iteration = 0; Iteration != 64; ++Iteration) {
      const std::optional<int64_t> Runs = Get(S.Accesses[0].Guard);
      if (!Runs || (*Runs && !Get(S.Accesses[0].Offset)))
        break;
      if (*Runs)
        Offsets.push_back(*Get(S.Accesses[0].Offset));
      if (Get(S.Loops[0].Continue) == 0)
        return Offsets;
      Variable = Get(S.Recurrences[0].Next);
    }
    return std::nullopt;
  }

  Summary S;

private:
  uint32_t pick(uint32_t Count) { return Random() % Count; }
  template <typename T> T oneOf(std::initializer_list<T> Choices) {
    return Choices.begin()[pick(Choices.size())];
  }
  ExprId add(const Expr &E) {
    S.Exprs.push_back(E);
    return S.Exprs.size() - 1;
  }
  ExprId constant(int64_t Value) { return add({.Width = 32, .Value = Value}); }

  ExprId condition() {
    const Op Test = oneOf({Op::SLT, Op::ULT, Op::ULT, Op::SLE, Op::Eq, Op::Ne});
    const ExprId Left = value(pick(2));
    return add({Test, 1, false, false, Left, value(pick(2))});
  }

  ExprId value(unsigned Depth) {
    if (Depth == 0 || pick(5) == 0)
      return pick(3) ? Pool[pick(Pool.size())]
                     : constant(oneOf({1, 2, 3, 7, 12, -1, -4, 1 << 30}));
    const ExprId A = value(Depth - 1);
    if (pick(12) == 0)
      return add({oneOf({Op::SExt, Op::ZExt}), 32, false, false,
                  add({Op::Trunc, 8, false, false, A})});
    const ExprId B = value(Depth - 1);
    if (pick(12) == 0)
      return add({Op::Select, 32, false, false, condition(), A, B});
    const auto Kind =
        pick(3) ? static_cast<Op>(static_cast<int>(Op::Add) + pick(17))
                : oneOf({Op::Add, Op::Sub, Op::Mul});
    return add({Kind, 32, Kind <= Op::Mul && pick(2) == 0, false, A, B});
  }

  std::mt19937 Random;
  std::vector<ExprId> Pool;
};

} // namespace kernproof

#endif // KERNPROOF_TEST_UNIT_CHECK_RANDOMKERNEL_H
