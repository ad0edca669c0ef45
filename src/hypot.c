/* The shader compiler uses Rust's asinh, which calls hypot. In glibc 2.35 hypot got a new version,
 * which would keep a build from loading on any older system. So build.rs has the linker send those
 * calls here. cabs works out the same, and has its first version still. */

#include <complex.h>

double __wrap_hypot(double x, double y) { return cabs(__builtin_complex(x, y)); }

float __wrap_hypotf(float x, float y) { return cabsf(__builtin_complex(x, y)); }
