/** Two-sided tail probabilities. */

/** Stirling's series, after shifting the argument above 10. @param {number} x */
function logGamma(x) {
  let [z, product] = [x, 1];
  while (z < 10) product *= z++;
  const series = 1 / (12 * z) - 1 / (360 * z ** 3) + 1 / (1260 * z ** 5) - 1 / (1680 * z ** 7);
  return (z - 0.5) * Math.log(z) - z + Math.log(2 * Math.PI) / 2 + series - Math.log(product);
}

/** 1 / (1 + a(1) / (1 + a(2) / …)), by Lentz's method. @param {(step: number) => number} numerator */
function continuedFraction(numerator) {
  let [value, upper, lower] = [1, 1, 0];
  for (let step = 1; step < 5000; step++) {
    lower = 1 / (1 + numerator(step) * lower || 1e-300);
    upper = 1 + numerator(step) / upper || 1e-300;
    value *= upper * lower;
    if (Math.abs(upper * lower - 1) < 1e-14) break;
  }
  return 1 / value;
}

/** @param {number} signed */
export function normalP(signed) {
  const z = Math.abs(signed);
  const density = Math.exp((-z * z) / 2) / Math.sqrt(2 * Math.PI);
  if (z > 3) return ((2 * density) / z) * continuedFraction((step) => step / (z * z));
  let sum = 0;
  for (let step = 1, term = z; term > 1e-17; step += 2) {
    sum += term;
    term *= (z * z) / (step + 2);
  }
  return 1 - 2 * density * sum;
}

/** The regularised incomplete beta function. @param {number} x @param {number} a @param {number} b @returns {number} */
function incompleteBeta(x, a, b) {
  if (x > (a + 1) / (a + b + 2)) return 1 - incompleteBeta(1 - x, b, a);
  const front = Math.exp(logGamma(a + b) - logGamma(a) - logGamma(b) + a * Math.log(x) + b * Math.log1p(-x)) / a;
  const numerator = (/** @type {number} */ step) => {
    const half = step >> 1;
    return (x * (step % 2 ? -(a + half) * (a + b + half) : half * (b - half))) / ((a + step - 1) * (a + step));
  };
  return front * continuedFraction(numerator);
}

/** @param {number} t @param {number} freedom */
export function studentP(t, freedom) {
  return incompleteBeta(freedom / (freedom + t * t), freedom / 2, 0.5);
}
