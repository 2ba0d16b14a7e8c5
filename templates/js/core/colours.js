/** Named colours, and ramps that are readable with the common kinds of colour blindness. */

export const INK = "#1c2530";
export const MUTED = "#5d6876";
export const MISSING = "#c4c9d0";
export const BRANCH = "#8a939f";
export const ACCENT = "#0b6a7c";
export const WARM = "#c8501e";

/** @param {number[]} channels */
export const hex = (channels) =>
  `#${channels.map((channel) => Math.round(channel).toString(16).padStart(2, "0")).join("")}`;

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
/** Its middle is grey, so that a point or a branch at zero shows against white. */
export const ABOUT_ZERO = ramp(["#1f5fa8", "#6fa8d2", "#d5d7da", "#e8906c", "#b2182b"]);
/** One hue each, so that pinned rings can be told apart. */
export const PINNED_RAMPS = [
  "#b2182b",
  "#0b3c68",
  "#8c510a",
  "#54278f",
  "#00602c",
  "#c51b7d",
  "#d95f02",
  "#017a8a",
].map((dark) => ramp(["#f3f1ec", dark]));
export const BLUES = ramp(["#f7fafc", "#a9cfe0", "#3f8fb5", "#0b3c68"]);

/** The step of a ramp for a value between two limits. @param {string[]} colours @param {number} value @param {number} low @param {number} high */
export function stepOf(colours, value, low, high) {
  const share = high > low ? (value - low) / (high - low) : 0.5;
  return Math.round(Math.min(Math.max(share, 0), 1) * (colours.length - 1));
}
