#include "swage/size.h"

#include "base/dim.h"

namespace swage {

Size::Size(int64_t value) : Size(Dim(value)) {}
Size::Size(const Dim& formula) : formula_(std::make_shared<const Dim>(formula)) {}

int64_t Size::min() const { return formula_->min(); }
int64_t Size::opt() const { return formula_->opt(); }
int64_t Size::max() const { return formula_->max(); }
bool Size::is_constant() const { return formula_->is_constant(); }

Size operator+(const Size& a, const Size& b) { return Size(a.formula() + b.formula()); }
Size operator-(const Size& a, const Size& b) { return Size(a.formula() - b.formula()); }
Size operator*(const Size& a, const Size& b) { return Size(a.formula() * b.formula()); }
Size floor_div(const Size& a, const Size& b) { return Size(floor_div(a.formula(), b.formula())); }
Size ceil_div(const Size& a, const Size& b) { return Size(ceil_div(a.formula(), b.formula())); }
Size min(const Size& a, const Size& b) { return Size(min(a.formula(), b.formula())); }
Size max(const Size& a, const Size& b) { return Size(max(a.formula(), b.formula())); }

}  // namespace swage
