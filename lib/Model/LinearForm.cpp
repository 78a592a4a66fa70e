//===- LinearForm.cpp - Sums of multiples of atoms ------------------------===//

#include "kernproof/Model/LinearForm.h"

#include <algorithm>
#include <numeric>

using namespace kernproof;

int64_t LinearForm::factorOf(AtomId Atom) const {
  const AtomId *Found = std::find(Atoms, Atoms + Size, Atom);
  return Found == Atoms + Size ? 0 : Factors[Found - Atoms];
}

int64_t LinearForm::gcd() const {
  // A factor of one is common, and much quicker to find.
  for (unsigned I = 0; I < Size; ++I)
    if (Factors[I] == 1 || Factors[I] == -1)
      return 1;
  int64_t Divisor = 0;
  for (unsigned I = 0; I < Size && Divisor != 1; ++I)
    Divisor = std::gcd(Divisor, Factors[I]);
  return Divisor;
}

int64_t LinearForm::alignment() const {
  int64_t Bits = Constant | MaxFactor | int64_t{Lost};
  for (unsigned I = 0; I < Size; ++I)
    Bits |= Factors[I];
  return Bits & -Bits;
}

LinearForm LinearForm::combine(int64_t X, const LinearForm &A, int64_t Y,
                               const LinearForm &B) {
  LinearForm Sum = ofWide(Wide{X} * A.Constant + Wide{Y} * B.Constant);
  Sum.Lost |= A.Lost || B.Lost;
  unsigned I = 0, J = 0;
  while (I < A.Size || J < B.Size) {
    bool TakeA = J == B.Size || (I < A.Size && A.Atoms[I] <= B.Atoms[J]);
    bool TakeB = I == A.Size || (J < B.Size && B.Atoms[J] <= A.Atoms[I]);
    AtomId Atom = TakeA ? A.Atoms[I] : B.Atoms[J];
    Wide Factor = TakeA ? Wide{X} * A.Factors[I++] : 0;
    if (TakeB)
      Factor += Wide{Y} * B.Factors[J++];
    Sum.append(Atom, Factor);
  }
  return Sum;
}

LinearForm LinearForm::operator*(int64_t N) const {
  LinearForm Product = ofWide(Wide{N} * Constant);
  Product.Lost |= Lost;
  for (unsigned I = 0; I < Size; ++I)
    Product.append(Atoms[I], Wide{N} * Factors[I]);
  return Product;
}

void LinearForm::split(int64_t Divisor, LinearForm &Quotient,
                       LinearForm &Rest) const {
  Wide Whole = floorDivide(Constant, Divisor);
  Quotient = ofWide(Whole);
  Rest = ofWide(Constant - Whole * Divisor);
  Quotient.Lost = Rest.Lost = Lost;
  for (unsigned I = 0; I < Size; ++I) {
    Wide Part = floorDivide(Factors[I], Divisor);
    if (Part * Divisor == Factors[I])
      Quotient.append(Atoms[I], Part);
    else
      Rest.append(Atoms[I], Factors[I]);
  }
}

bool LinearForm::operator==(const LinearForm &Other) const {
  return !Lost && !Other.Lost && Constant == Other.Constant &&
         Size == Other.Size && std::equal(Atoms, Atoms + Size, Other.Atoms) &&
         std::equal(Factors, Factors + Size, Other.Factors);
}
