// Arithmetic for net.wgsl, which gives the processor's results or comes within a few bits of them.
//
// WGSL leaves NaN, and its functions outside their domains, to the driver. It also lets a driver
// fuse and reorder operations, and promises only 11 bits of a sine. These settle all that as C does.

const PI = 3.14159265358979;

// The driver can't know that `zero` is 0, so it must round `x` and can assume nothing of it.
fn rounded(x: f32) -> f32 { return bitcast<f32>(bitcast<u32>(x) ^ zero); }

fn is_nan(x: f32) -> bool { return (bitcast<u32>(x) & 0x7fffffffu) > 0x7f800000u; }

fn is_normal(x: f32) -> bool { return (bitcast<u32>(x) & 0x7f800000u) - 0x00800000u < 0x7f000000u; }

fn nan_if(is_invalid: bool, x: f32) -> f32 {
    return bitcast<f32>(select(bitcast<u32>(x), 0x7fc00000u, is_invalid));
}

fn with_sign(size: f32, of_what: f32) -> f32 {
    return bitcast<f32>((bitcast<u32>(size) & 0x7fffffffu) | (bitcast<u32>(of_what) & 0x80000000u));
}

// `x - a * b`, where the two nearly cancel. Products of 12 bits by 12 bits are exact.
fn residue(x: f32, a: f32, b: f32) -> f32 {
    let high = bitcast<vec2<f32>>(bitcast<vec2<u32>>(vec2(a, b)) & vec2(0xfffff000u));
    let low = vec2(rounded(a - high.x), rounded(b - high.y));
    let most = rounded(rounded(x - high.x * high.y) - high.x * low.y);
    return rounded(rounded(most - low.x * high.y) - low.x * low.y);
}

// Corrects the last bits of a result that was made from `x`, unless the residue has left the floats.
fn refined(result: f32, correction: f32, x: f32) -> f32 {
    let is_sound = is_normal(correction) & (abs(correction) < 1e-6 * abs(result)) & (abs(x) > 1e-20);
    return select(result, rounded(result + correction), is_sound);
}

// Drivers multiply by a reciprocal, with which `1 - n / K` can be negative at n = K.
fn quotient(x: f32, y: f32) -> f32 {
    let near = rounded(x / y);
    let nearest = refined(near, rounded(residue(x, near, y) / y), x);
    return select(nearest, 1.0, is_normal(x) & (bitcast<u32>(x) == bitcast<u32>(y)));
}

fn root(x: f32) -> f32 {
    let near = rounded(sqrt(x));
    return nan_if(x < 0.0, refined(near, rounded(residue(x, near, near) / (2.0 * near)), x));
}

fn remainder(x: f32, y: f32) -> f32 {
    let divisor = abs(y);
    let rest = residue(abs(x), trunc(quotient(abs(x), divisor)), divisor);
    let size = select(rest + select(0.0, divisor, rest < 0.0), abs(x), abs(x) < divisor);
    return nan_if(y == 0.0, with_sign(size, x));
}

fn round_half_up(x: f32) -> f32 { return floor(x) + f32(rounded(x - floor(x)) >= 0.5); }

// Near 1 a driver's may even have the wrong sign. Plain nets keep the results that they have had.
fn logarithm(x: f32) -> f32 {
    let ratio = rounded(x - 1.0) / (x + 1.0);
    let s = ratio * ratio;
    let series = 2.0 * ratio * (1.0 + s * (1.0 / 3.0 + s * (0.2 + s * (1.0 / 7.0 + s / 9.0))));
    let near = select(log(x), series, !IS_PLAIN & (x > 0.7) & (x < 1.42));
    let bits = select(bitcast<u32>(near), 0xff800000u, x == 0.0);
    return nan_if((x < 0.0) | is_nan(x), bitcast<f32>(bits));
}

// A power of the base gives a whole number.
fn logarithm_to(per_natural: f32, x: f32) -> f32 {
    let near = logarithm(x) * per_natural;
    return select(near, round(near), abs(near - round(near)) < 3e-7 * abs(near));
}

fn power(x: f32, y: f32) -> f32 {
    let at_zero = select(0u, 0x7f800000u, y < 0.0);
    var size = bitcast<f32>(select(bitcast<u32>(pow(abs(x), y)), at_zero, x == 0.0));
    size = select(size, round(size), (fract(x) == 0.0) & (fract(y) == 0.0) & (y > 0.0));
    size = select(size, -size, (x < 0.0) & (fract(y * 0.5) != 0.0));
    let is_invalid = is_nan(x) | is_nan(y) | ((x < 0.0) & (fract(y) != 0.0));
    return select(nan_if(is_invalid, size), 1.0, (y == 0.0) | (x == 1.0));
}

fn cube_root(x: f32) -> f32 {
    let near = with_sign(pow(abs(x), 1.0 / 3.0), x);
    return select(x, near + rounded(x / (near * near) - near) / 3.0, is_normal(x));
}

// The sine of `x` and that many more quarter turns.
fn sine(x: f32, more: u32) -> f32 {
    let quarters = round(x * (2.0 / PI));
    // The second term is what the float nearest to a quarter turn has too much.
    let r = rounded(residue(x, quarters, PI / 2.0) + quarters * 4.371139e-8);
    let s = r * r;
    let odd = r + r * s * (-1.0 / 6.0 + s * (1.0 / 120.0 + s * (-1.0 / 5040.0 + s / 362880.0)));
    let tail = -1.0 / 720.0 + s * (1.0 / 40320.0 - s / 3628800.0);
    let even = 1.0 + s * (-0.5 + s * (1.0 / 24.0 + s * tail));
    let quadrant = u32(i32(quarters)) + more;
    let size = clamp(select(odd, even, (quadrant & 1u) != 0u), -1.0, 1.0);
    return nan_if(is_nan(r), select(size, -size, (quadrant & 2u) != 0u));
}

fn angle(y: f32, x: f32) -> f32 {
    let longer = max(abs(x), abs(y));
    let slope = select(min(abs(x), abs(y)) / longer, f32(longer > 0.0), abs(x) == abs(y));
    let is_steep = slope > 0.4142;
    let r = select(slope, (slope - 1.0) / (slope + 1.0), is_steep);
    let s = r * r;
    let tail = 1.0 / 9.0 + s * (-1.0 / 11.0 + s * (1.0 / 13.0 - s / 15.0));
    var size = r + r * s * (-1.0 / 3.0 + s * (0.2 + s * (-1.0 / 7.0 + s * tail)));
    size += select(0.0, PI / 4.0, is_steep);
    size = select(size, PI / 2.0 - size, abs(y) > abs(x));
    size = select(size, PI - size, bitcast<i32>(x) < 0);
    return nan_if(is_nan(x) | is_nan(y), with_sign(size, y));
}

// The other leg of a right triangle whose longest side is 1.
fn leg(x: f32) -> f32 { return root(rounded(1.0 - x) * rounded(1.0 + x)); }

fn hyperbolic_cosine(x: f32) -> f32 { return 0.5 * (exp(x) + exp(-x)); }

fn hyperbolic_sine(x: f32) -> f32 {
    let s = x * x;
    let series = x + x * s * (1.0 / 6.0 + s * (1.0 / 120.0 + s / 5040.0));
    return select(0.5 * (exp(x) - exp(-x)), series, abs(x) < 0.5);
}

fn hyperbolic_tangent(x: f32) -> f32 {
    return select(hyperbolic_sine(x) / hyperbolic_cosine(x), sign(x), abs(x) > 10.0);
}
