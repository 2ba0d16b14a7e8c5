/** Reference values are SciPy's. */

import { test } from "node:test";
import { normalP, studentP } from "pv/core/distributions.js";
import { assertClose } from "./support.mjs";

test("the normal tail is right on both sides of where its formula changes, and far out", () => {
  const tails = [
    [0, 1.0],
    [0.3, 0.7641771556220948],
    [1.96, 0.04999579029644087],
    [2.999, 0.0027086730674542115],
    [3.001, 0.0026909456501699306],
    [6, 1.973175290075389e-9],
    [12, 3.552964224155306e-33],
    [30, 9.813427854295816e-198],
  ];
  for (const [z, p] of tails) assertClose([normalP(z), normalP(-z)], [p, p]);
});

test("Student's tail is right for few, fractional and very many degrees of freedom", () => {
  const tails = [
    [0, 5, 1.0],
    [1, 1, 0.5],
    [0.2, 2.5, 0.8566096840290255],
    [2.228, 10, 0.05001177181711132],
    [4, 3.7, 0.018788910018781142],
    [8, 60, 4.900265147950212e-11],
    [25, 400, 9.431853440782933e-84],
    [3, 100000, 0.0027004608840647234],
  ];
  for (const [t, freedom, p] of tails) assertClose([studentP(t, freedom), studentP(-t, freedom)], [p, p], 1e-8);
});
