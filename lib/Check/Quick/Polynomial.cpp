//===- Polynomial.cpp - Sums of products of named sizes -------------------===//

#include "Polynomial.h"

#include <algorithm>

using namespace kernproof;

/// Nobody would read more.
static constexpr size_t MaxTerms = 12;
static constexpr size_t MaxFactors = 6;
static constexpr int64_t MaxCoefficient = int64_t{1} << 48;

Polynomial::Polynomial(int64_t Constant) { add({}, Constant); }

Polynomial::Polynomial(Factor Name) { add({std::move(Name)}, 1); }

Polynomial Polynomial::lost() {
  Polynomial Result;
  Result.Lost = true;
  return Result;
}

void Polynomial::add(std::vector<Factor> Product, int64_t Coefficient) {
  Lost |= Product.size() > MaxFactors || Coefficient > MaxCoefficient ||
          Coefficient < -MaxCoefficient;
  if (Lost)
    return;
  std::sort(Product.begin(), Product.end());
  if ((Terms[Product] += Coefficient) == 0)
    Terms.erase(Product);
}

std::optional<int64_t> Polynomial::asConstant() const {
  if (Lost || Terms.size() > Terms.count({}))
    return std::nullopt;
  return Terms.empty() ? 0 : Terms.begin()->second;
}

bool Polynomial::isNonNegative() const {
  // A product is at least as large as each product of some of its factors, so
  // it can pay for one.
  std::map<std::vector<Factor>, int64_t> Spare = Terms;
  for (const auto &[Owing, Coefficient] : Terms) {
    int64_t Debt = -Coefficient;
    for (auto &[Product, Left] : Spare)
      if (Debt > 0 && Left > 0 && std::ranges::includes(Product, Owing)) {
        const int64_t Paid = std::min(Debt, Left);
        Left -= Paid;
        Debt -= Paid;
      }
    if (Debt > 0)
      return false;
  }
  return !Lost;
}

Polynomial Polynomial::operator+(const Polynomial &Other) const {
  Polynomial Sum = *this;
  for (const auto &[Product, Coefficient] : Other.Terms)
    Sum.add(Product, Coefficient);
  return Sum.Lost || Other.Lost || Sum.Terms.size() > MaxTerms ? lost() : Sum;
}

Polynomial Polynomial::operator*(const Polynomial &Other) const {
  Polynomial Result;
  for (const auto &[Left, A] : Terms)
    for (const auto &[Right, B] : Other.Terms) {
      std::vector<Factor> Product = Left;
      Product.insert(Product.end(), Right.begin(), Right.end());
      int64_t Coefficient = 0;
      Result.Lost |= __builtin_mul_overflow(A, B, &Coefficient);
      Result.add(std::move(Product), Coefficient);
    }
  return Lost || Other.Lost ? lost() : Result + 0;
}

Polynomial Polynomial::operator/(int64_t Divisor) const {
  Polynomial Quotient = Lost ? lost() : 0;
  for (const auto &[Product, Coefficient] : Terms) {
    if (!Product.empty() && Coefficient % Divisor != 0)
      return lost();
    Quotient.add(Product, Coefficient / Divisor - (Coefficient % Divisor < 0));
  }
  return Quotient;
}

std::string Polynomial::text() const {
  std::vector<std::pair<std::vector<Factor>, int64_t>> Ordered(Terms.begin(),
                                                               Terms.end());
  std::ranges::sort(Ordered, {}, [](const auto &Term) {
    return std::tuple(Term.second < 0, -std::ssize(Term.first), Term.first);
  });
  std::string Text;
  for (const auto &[Product, Coefficient] : Ordered) {
    if (!Text.empty() || Coefficient < 0)
      Text += Coefficient > 0 ? " + " : Text.empty() ? "-" : " - ";
    const int64_t Size = std::abs(Coefficient);
    std::string Term = Size != 1 || Product.empty() ? std::to_string(Size) : "";
    for (const Factor &Name : Product)
      Term += (Term.empty() ? "" : " * ") + Name.second;
    Text += Term;
  }
  return Text.empty() ? "0" : Text;
}

std::string Polynomial::operand() const {
  return Terms.size() > 1 ? "(" + text() + ")" : text();
}
