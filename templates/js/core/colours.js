/** Palettes, all readable with the common kinds of colour blindness as far as their number of colours allows. */

export const INK = "#1c2530";
export const MUTED = "#5d6876";
export const MISSING = "#c4c9d0";
export const BRANCH = "#8a939f";
export const ACCENT = "#0b6a7c";
export const WARM = "#c8501e";

/** Okabe and Ito's colours, then Paul Tol's. */
const CATEGORIES = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#ddcc44"].concat([
  ...["#882255", "#117733", "#aa4499", "#999933", "#44aa99", "#ee8866", "#663300", "#9999ee"],
]);

/** By the level's place alone, so that it is the same in every view. @param {number} level */
export function categoryColour(level) {
  if (level < CATEGORIES.length) return CATEGORIES[level];
  const [hue, lightness] = [(level * 137.5) % 360, [0.36, 0.55, 0.72][level % 3]];
  const channel = (/** @type {number} */ offset) => {
    const turn = (offset + hue / 30) % 12;
    return (
      255 * (lightness - 0.62 * Math.min(lightness, 1 - lightness) * Math.max(-1, Math.min(turn - 3, 9 - turn, 1)))
    );
  };
  return hex([0, 8, 4].map(channel));
}

/** The user's own colour for a level, or else the usual one. @param {{colours?: string[]}} variable @param {number} level */
export const levelColour = ({ colours }, level) => colours?.[level] ?? categoryColour(level);

/** @param {number[]} channels */
const hex = (channels) => `#${channels.map((channel) => Math.round(channel).toString(16).padStart(2, "0")).join("")}`;

/** @param {string} colour */
export const channelsOf = (colour) => [1, 3, 5].map((at) => Number.parseInt(colour.slice(at, at + 2), 16));

/** @param {string} from @param {string} to @param {number} share */
export function mix(from, to, share) {
  const target = channelsOf(to);
  return hex(channelsOf(from).map((channel, place) => channel + (target[place] - channel) * share));
}

/** An odd number of steps, so that a diverging ramp has a middle. @param {string[]} stops */
function ramp(stops, steps = 49) {
  return Array.from({ length: steps }, (_, step) => {
    const place = (step / (steps - 1)) * (stops.length - 1);
    return mix(stops[Math.floor(place)], stops[Math.ceil(place)], place % 1);
  });
}

export const VIRIDIS = ramp(["#440154", "#46327e", "#365c8d", "#277f8e", "#1fa187", "#4ac16d", "#a0da39", "#f4df1e"]);
export const DIVERGING = ramp(["#1f5fa8", "#7db3d8", "#f7f7f7", "#f0a07e", "#b2182b"]);
/** One hue each, so that pinned rings can be told apart. */
export const PINNED_RAMPS = ["#b2182b", "#0b3c68", "#8c510a", "#54278f", "#00602c"].map((dark) =>
  ramp(["#f3f1ec", dark]),
);
export const BLUES = ramp(["#f7fafc", "#a9cfe0", "#3f8fb5", "#0b3c68"]);

/** The step of a ramp for a value between two limits. @param {string[]} colours @param {number} value @param {number} low @param {number} high */
export function stepOf(colours, value, low, high) {
  const share = high > low ? (value - low) / (high - low) : 0.5;
  return Math.round(Math.min(Math.max(share, 0), 1) * (colours.length - 1));
}
